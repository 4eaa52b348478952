// "delay": "auto"
#pragma once

#include "loop/delay.h"

DelayChooser auto_delay_choose;
