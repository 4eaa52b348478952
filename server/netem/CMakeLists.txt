lagloop_module(netem scenario)
