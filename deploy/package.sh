#!/usr/bin/env bash
# Builds the Debian packages into build-package/, after installing what that needs.
#
#   deploy/package.sh           lagloop and lagloop-mobile
#   deploy/package.sh mobile    lagloop-mobile alone, which needs no LAPACK and no npm
set -euo pipefail
cd "$(dirname "$0")/.."

case $* in
"") group=build mobile_only=OFF ;;
mobile) group=mobile mobile_only=ON ;;
*) echo "Usage: deploy/package.sh [mobile]" >&2 && exit 2 ;;
esac
deploy/setup.sh "$group" package
rm -f build-package/*.deb
cmake -S . -B build-package -G Ninja --log-level=WARNING -DLAGLOOP_MOBILE_ONLY="$mobile_only"
cmake --build build-package --target package
