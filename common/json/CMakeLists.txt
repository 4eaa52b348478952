lagloop_package(jansson)
lagloop_module(json base PkgConfig::jansson)
