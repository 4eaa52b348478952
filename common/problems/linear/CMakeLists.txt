lagloop_module(linear model)
