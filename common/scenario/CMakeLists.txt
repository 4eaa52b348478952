lagloop_package(libcrypto)
lagloop_module(scenario data trace linear formula regression td program PkgConfig::libcrypto)
