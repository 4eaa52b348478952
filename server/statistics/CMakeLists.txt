lagloop_module(statistics equilibria)
