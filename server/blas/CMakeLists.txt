lagloop_package(lapacke)
lagloop_package(blas)
lagloop_module(blas_guard PkgConfig::lapacke PkgConfig::blas Threads::Threads)
