lagloop_package(nlopt)
lagloop_module(tune sweep PkgConfig::nlopt)
