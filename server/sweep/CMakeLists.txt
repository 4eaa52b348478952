lagloop_module(sweep predict coordinator scenarios)
