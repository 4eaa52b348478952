lagloop_module(program model)
