// --set KEY=VALUE
#pragma once

#include "json/field.h"

// VALUE is JSON, or else a string. Returns a new reference.
json_t *override_value(const char *text);

// Sets the dotted `path` to a copy of `value`, making objects on the way. Null removes the key.
bool override_set(Arena *arena, json_t *document, const char *path, const json_t *value,
                  Failure *failure);

// The same, from "KEY=VALUE".
bool override_apply(Arena *arena, json_t *document, const char *assignment, Failure *failure);

// `key` in the letter case that `object` has it in.
const char *override_spelling(json_t *object, const char *key);
