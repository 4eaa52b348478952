lagloop_module(ensemble results)
