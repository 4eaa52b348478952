#!/usr/bin/env bash
# Builds and tests with gcc 11, and with the oldest libraries and CMake that lagloop accepts. These
# are Debian 11's, and no newer than Ubuntu 22.04's. OpenSSL is this machine's, since Debian 11 has
# no version 3. Run it on Debian 12.
#
#   tests/old-libraries.sh            all tests
#   tests/old-libraries.sh -R unit    any arguments go to ctest
#
# The packages come from this machine's mirror, or from MIRROR once Debian 11 has left that. They are
# unpacked into build-old/usr, and never installed.
set -euo pipefail
cd "$(dirname "$0")/.."

build=$PWD/build-old
packages=(cmake cmake-data libjsoncpp24 libjansson-dev libjansson4 libuv1-dev libuv1
    libprotobuf-c-dev libprotobuf-c1 protobuf-c-compiler libprotobuf23 libprotoc23
    libmuparser-dev libmuparser2v5 libmicrohttpd-dev libmicrohttpd12 liblapacke-dev liblapacke)
libraries=$build/usr/lib/$(gcc -print-multiarch)

apt_for_debian_11() {
    apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State="$PWD" -o Dir::State::status=/dev/null -o Dir::Cache="$PWD" \
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true "$@"
}

unpack() (
    rm -rf "$build"
    mkdir -p "$build/apt/lists/partial"
    cd "$build/apt"
    # shellcheck disable=SC2016
    mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
    echo "deb $mirror bullseye main" >sources.list
    apt_for_debian_11 update
    apt_for_debian_11 download "${packages[@]}"
    for package in ./*.deb; do dpkg-deb -x "$package" "$build"; done
    sed -i "s|=/usr|=$build/usr|" "$libraries"/pkgconfig/*.pc
    mkdir -p "$build/usr/include/${libraries##*/}" # lapacke.pc names it
    echo "${packages[*]}" >"$build/packages"
)

deploy/setup.sh build test browser old
[[ $(cat "$build/packages" 2>/dev/null) == "${packages[*]}" ]] || unpack
export PATH=$build/usr/bin:$PATH PKG_CONFIG_PATH=$libraries/pkgconfig LD_LIBRARY_PATH=$libraries
cmake -S . -B "$build" -G Ninja -DCMAKE_C_COMPILER=gcc-11 -DBUILD_TESTING=ON -DLAGLOOP_WERROR=ON
cmake --build "$build"
cd "$build"
ctest --output-on-failure --no-tests=error --parallel 2 --timeout 900 "$@"
