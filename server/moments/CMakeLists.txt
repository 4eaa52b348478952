lagloop_module(moments analysis loop)
