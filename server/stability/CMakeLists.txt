lagloop_module(stability statistics)
