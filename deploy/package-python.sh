#!/usr/bin/env bash
# Builds the Python package into the folder given: a wheel, and from that python3-lagloop.
set -euo pipefail
into=$(realpath "${1:?Usage: deploy/package-python.sh FOLDER}")
cd "$(dirname "$0")/.."
umask 022
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cp -r python "$scratch/source" # setuptools builds in the source's own folder
/usr/bin/python3 -m pip wheel --quiet --no-index --no-deps --no-build-isolation --no-cache-dir \
    --wheel-dir "$scratch" "$scratch/source"
wheel=$(cd "$scratch" && echo lagloop-*.whl)
version=$(cut -d - -f 2 <<<"$wheel")
root=$scratch/root
/usr/bin/python3 -m zipfile --extract "$scratch/$wheel" "$root/usr/lib/python3/dist-packages"
install -D -m 644 LICENSE "$root/usr/share/doc/python3-lagloop/copyright"
install -D -m 644 /dev/stdin "$root/DEBIAN/control" <<END
Package: python3-lagloop
Version: $version
Architecture: all
Section: python
Priority: optional
Maintainer: The lagloop developers
Depends: python3 (>= 3.9), lagloop (>= $version)
Recommends: python3-numpy, python3-pandas
Description: lab for stochastic approximation under network delay, from Python
 Drives lagloop from a script or a notebook, and serves Python functions to it.
END
install -m 755 /dev/stdin "$root/DEBIAN/postinst" <<<$'#!/bin/sh\npy3compile -p python3-lagloop'
install -m 755 /dev/stdin "$root/DEBIAN/prerm" <<<$'#!/bin/sh\npy3clean -p python3-lagloop'
mkdir -p "$into"
dpkg-deb --root-owner-group --build "$root" "$into"
cp "$scratch/$wheel" "$into"
