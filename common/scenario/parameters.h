// The `parameters` key. Once it is read, the reader takes a formula in them for any number, and
// leaves the number in the document.
#pragma once

#include "json/field.h"

// `field` belongs to `reader`, and may be absent. `given` is NULL, or another reading's
// `worked_out`.
void parameters_read(Reader *reader, Field field, const json_t *given);

// Refuses a setting, "KEY" or "KEY=VALUE", of a parameter that nothing uses, as when it is
// misspelt. `option` is what the message calls it.
bool parameters_check_setting(const struct Parameters *parameters, const char *option,
                              const char *setting, Failure *failure);
