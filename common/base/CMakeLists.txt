lagloop_module(base m Threads::Threads)
