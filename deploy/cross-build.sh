#!/usr/bin/env bash
# On Debian, builds lagloop-mobile for 64-bit ARM, such as a Raspberry Pi: build-aarch64/bin.
#
# The ARM libraries are unpacked into build-aarch64/sysroot, and never installed.
set -euo pipefail
cd "$(dirname "$0")/.."

build=$PWD/build-aarch64
sysroot=$build/sysroot
read -ra libraries < <(awk '$1 == "mobile" { for (i = 2; i <= NF; i++) if ($i ~ /^lib/) printf "%s ", $i }
                            END { print "" }' deploy/packages.txt)

# The machine's package sources, with lists and downloads of its own and nothing installed.
apt_for_arm() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
        -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$build/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$build/apt" \
        -o Debug::NoLocking=true "$@"
}

fill_sysroot() {
    local package
    rm -rf "$sysroot" "$build/apt"
    mkdir -p "$build"/apt/{lists,archives}/partial
    apt_for_arm update
    apt_for_arm install --download-only --no-install-recommends -y "${libraries[@]}"
    for package in "$build"/apt/archives/*.deb; do dpkg-deb -x "$package" "$sysroot"; done
    # Debian 13's packages have nothing in /lib, where programs look for their loader.
    [[ -e $sysroot/lib ]] || ln -s usr/lib "$sysroot/lib"
    # A link to an absolute path would lead out of the sysroot.
    find "$sysroot" -type l -lname '/*' \
        -exec sh -c 'ln -sfn "$1$(readlink "$2")" "$2"' sh "$sysroot" {} \;
    rm -rf "$build/apt"
    echo "${libraries[*]}" >"$sysroot/packages"
}

deploy/setup.sh mobile cross
[[ $(cat "$sysroot/packages" 2>/dev/null) == "${libraries[*]}" ]] || fill_sysroot
cmake -S . -B "$build" -G Ninja --log-level=WARNING -DLAGLOOP_MOBILE_ONLY=ON \
    -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake -DCMAKE_SYSROOT="$sysroot" "$@"
cmake --build "$build"
