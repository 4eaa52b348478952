lagloop_module(reproduce report)
