lagloop_module(loop formula)
