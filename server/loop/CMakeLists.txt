lagloop_package(lapacke)
lagloop_module(loop model PkgConfig::lapacke)
