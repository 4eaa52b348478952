// A time of day in a table's cell, with or without a date.
#pragma once

// Seconds, or NaN if the cell is none. Only a date that starts with its year is read, since the
// others are ambiguous. Without one, the day is that which puts it nearest to `near`, if that is
// not NaN.
double clock_seconds(const char *cell, double near);
