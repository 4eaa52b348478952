lagloop_package(muparser)
lagloop_module(formula model PkgConfig::muparser)
