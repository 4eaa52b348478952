lagloop_package(libcrypto)
lagloop_module(scenario model PkgConfig::libcrypto)
