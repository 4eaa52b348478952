// The fields of a verdict, which every command's result has.
#pragma once

#include "stability/headline.h"

// `verdict`, `stable`, `method` and the rates, and where the loop rests.
void verdict_put(json_t *result, const Verdict *verdict);

// The same after `headline`, and with `peak_error` if alpha decreases.
void verdict_put_with_headline(json_t *result, const Verdict *verdict, const Closeness *closeness);

void verdict_put_side(json_t *result, const char *key, Rate rate);

// The verdict in a result. One from 0.2.0 has only the stable or unstable of that release.
VerdictKind verdict_read(const json_t *result);
