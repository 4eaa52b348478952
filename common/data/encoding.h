// An Encoding as JSON, which is all that an evaluator learns of the coordinator's file.
#pragma once

#include "data/dataset.h"

// A new object.
json_t *encoding_write(const Encoding *encoding);

Encoding encoding_read(Field field);

// A list of names, or of column numbers, as text that ends with NULL.
const char *const *encoding_read_names(Field field, size_t most);
const char *encoding_read_name(Field field);

// A new list.
json_t *encoding_write_names(const char *const *names);
