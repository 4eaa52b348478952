lagloop_package(libuv)
lagloop_package(libssl)
lagloop_module(net scenario proto PkgConfig::libuv PkgConfig::libssl)
