lagloop_module(report sweep web)
