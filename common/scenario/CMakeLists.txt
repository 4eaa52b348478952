lagloop_package(libcrypto)
lagloop_module(scenario data formula regression td program PkgConfig::libcrypto)
