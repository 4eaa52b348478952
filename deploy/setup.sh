#!/usr/bin/env bash
# On Debian or Ubuntu, installs what is missing and builds lagloop into build/bin.
#
#   deploy/setup.sh              install the `build` packages, and build
#   deploy/setup.sh GROUP...     only install these groups of deploy/packages.txt
#
# Only apt-get runs with privilege.
set -euo pipefail
cd "$(dirname "$0")/.."

install_groups() {
    local missing=() as_root=() group packages package
    [[ " $* " != *" build "* ]] || set -- mobile "$@"
    while read -ra packages; do
        group=${packages[0]:-}
        [[ -n $group && " $* " == *" $group "* ]] || continue
        for package in "${packages[@]:1}"; do
            [[ $package == *'?' ]] && type -P "${package%'?'}" >/dev/null && continue
            package=${package%'?'}
            [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
                missing+=("$package")
        done
    done <deploy/packages.txt
    ((${#missing[@]})) || return 0
    echo "Installing: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

if ! type -P apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu: install the libraries in deploy/packages.txt," \
        "then run: cmake -B build && cmake --build build" >&2
    exit 2
fi
if (($#)); then
    install_groups "$@"
else
    install_groups build
    cmake -S . -B build -G Ninja --log-level=WARNING
    cmake --build build
fi
