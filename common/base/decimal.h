// Decimal numbers in text, read faster than strtod reads them.
#pragma once

// Reads the number that the text starts with, correctly rounded, and returns its end; or NULL.
// `mark` is '.' or ','; with any other, only whole numbers are read. Past 400 characters it is NaN.
const char *decimal_take(const char *text, char mark, double *number);
