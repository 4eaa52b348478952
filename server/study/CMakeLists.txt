lagloop_module(study coordinator ensemble scenarios)
