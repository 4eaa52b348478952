lagloop_package(libcrypto)
lagloop_module(scenario data linear formula regression td program PkgConfig::libcrypto)
