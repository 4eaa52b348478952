lagloop_module(scoring statistics program Threads::Threads)
