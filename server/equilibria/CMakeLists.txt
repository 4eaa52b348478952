lagloop_module(equilibria analysis loop)
