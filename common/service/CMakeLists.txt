lagloop_module(service net)
