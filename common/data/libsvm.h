// LIBSVM's sparse text: LABEL INDEX:VALUE INDEX:VALUE ... # comment
#pragma once

#include "data/builder.h"
#include "data/reading.h"

// Whether the first lines have that form.
bool libsvm_recognise(const Reading *reading);

bool libsvm_read(Reading *reading, Builder *builder, Failure *failure);
