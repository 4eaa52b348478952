lagloop_module(trace data model)
