#!/usr/bin/env bash
# Builds the Debian packages into build-package/, after installing what that needs.
#
#   deploy/package.sh           lagloop, lagloop-mobile and python3-lagloop, and a wheel
#   deploy/package.sh mobile    lagloop-mobile alone, which needs no LAPACK and no npm
set -euo pipefail
cd "$(dirname "$0")/.."

case $* in
"") groups=(build wheel) mobile_only=OFF ;;
mobile) groups=(mobile) mobile_only=ON ;;
*) echo "Usage: deploy/package.sh [mobile]" >&2 && exit 2 ;;
esac
deploy/setup.sh "${groups[@]}" package
rm -f build-package/*.deb build-package/*.whl
cmake -S . -B build-package -G Ninja --log-level=WARNING -DLAGLOOP_MOBILE_ONLY="$mobile_only"
cmake --build build-package --target package
[[ $mobile_only == ON ]] || deploy/package-python.sh build-package
