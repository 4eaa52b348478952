lagloop_module(loop model analysis)
