lagloop_module(netem net scenario)
