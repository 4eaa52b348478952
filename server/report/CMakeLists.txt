lagloop_module(report tune web)
