lagloop_module(live report)
