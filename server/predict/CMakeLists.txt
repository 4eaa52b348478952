lagloop_module(predict ensemble)
