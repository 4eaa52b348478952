// An evaluator's `delay` and `use`.
#pragma once

#include "model/scenario.h"

DelayRule delay_read(Field evaluator, bool has_tick);
