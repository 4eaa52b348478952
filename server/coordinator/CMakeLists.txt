lagloop_module(coordinator results net netem)
