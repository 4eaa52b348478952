lagloop_module(results stability scoring scenario proto)
