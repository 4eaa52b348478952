lagloop_package(libcrypto)
lagloop_module(scenario formula regression td program PkgConfig::libcrypto)
