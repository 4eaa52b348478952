lagloop_module(analysis model blas_guard)
