lagloop_module(stability moments statistics)
