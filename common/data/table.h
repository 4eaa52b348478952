// CSV and its relatives.
#pragma once

#include "data/builder.h"
#include "data/reading.h"

// `scratch` need only last for the call.
bool table_read(Arena *scratch, Reading *reading, Builder *builder, Failure *failure);
