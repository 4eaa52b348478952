// How an `expression` problem's formulas and their slopes vary together over the noise inputs.
#pragma once

#include "model/mean_field.h"

// As ProblemType.noise.
ReplyNoise covariance_noise(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                            Arena *arena);
