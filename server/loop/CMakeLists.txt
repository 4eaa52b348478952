lagloop_module(loop model)
