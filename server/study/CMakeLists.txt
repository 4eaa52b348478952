lagloop_module(study analysis coordinator ensemble scenarios)
