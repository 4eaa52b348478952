lagloop_module(results loop scenario proto)
