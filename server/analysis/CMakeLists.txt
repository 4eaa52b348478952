lagloop_module(analysis base blas_guard)
