lagloop_module(regression model data)
