lagloop_module(loop model blas_guard)
