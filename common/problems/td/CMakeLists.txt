lagloop_module(td formula)
