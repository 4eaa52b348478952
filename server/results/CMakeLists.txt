lagloop_module(results stability scenario proto)
