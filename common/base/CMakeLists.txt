lagloop_module(base m)
