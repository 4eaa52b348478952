#!/usr/bin/env bash
# Does what a newcomer would, on a bare Debian and as an ordinary user with sudo: clones the last
# commit, runs the README's two commands, builds for ARM, builds the packages, and tries them on a
# second bare system.
#
#   sudo tests/bare-debian.sh 12|13 [FOLDER]     FOLDER is new, and holds the systems afterwards
#
# It needs debootstrap and 5 GB. The systems use this machine's Debian mirror and npm registry.
set -euo pipefail
cd "$(dirname "$0")/.."

if ((EUID != 0)) || ! type -P debootstrap >/dev/null; then
    echo "Install debootstrap, and run this as root." >&2
    exit 2
fi
case ${1:-} in
12) suite=bookworm ;;
13) suite=trixie ;;
*) echo "Usage: sudo tests/bare-debian.sh 12|13 [FOLDER]" >&2 && exit 2 ;;
esac
if (($# > 1)); then
    mkdir "$2"
    work=$(realpath "$2")
else
    work=$(mktemp -d -p /var/tmp)
    trap 'rm -rf --one-file-system "$work"' EXIT
fi
registry=$(npm config get registry 2>/dev/null || true)

# inside SYSTEM COMMAND... has mounts and processes of its own, which end with it. A mere chroot
# would not do: the kernel allows no user namespace in one, and the tests use them.
inside() {
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child bash -ec '
        mount --bind "$1" "$1" && cd "$1" && shift
        mount -t proc proc proc && mount --rbind /dev dev && mount --rbind /sys sys
        pivot_root . mnt && hash -r && umount -l /mnt
        env -i PATH=/usr/sbin:/usr/bin "$@"' bash "$work/$1" "${@:2}"
}

as_user() {
    echo "== after $SECONDS s: $2"
    inside "$1" runuser -u newcomer -- env PATH=/usr/bin HOME=/home/newcomer LANG=C.UTF-8 \
        ${registry:+npm_config_registry="$registry"} NODE_EXTRA_CA_CERTS=/etc/host-ca.crt \
        bash -ec "cd; $2"
}

make_bare_system() {
    local root=$work/$1 mirror
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    debootstrap --variant=minbase --include=sudo "$suite" "$root" ${mirror:+"$mirror"} >/dev/null
    cp /etc/hosts "$root/etc/"
    cp "${NODE_EXTRA_CA_CERTS:-/etc/ssl/certs/ca-certificates.crt}" "$root/etc/host-ca.crt"
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d" # no daemons
    inside "$1" useradd --create-home newcomer
    # Any other use of privilege fails.
    cat >"$root/etc/sudoers.d/newcomer" <<'EOF'
Defaults !fqdn
newcomer ALL=(root) NOPASSWD: /usr/bin/apt-get, /usr/bin/env DEBIAN_FRONTEND=noninteractive apt-get *
EOF
}

readme_command() { git show HEAD:README.md | grep -m1 -E "^ *$1" | sed 's/^ *//'; }

demo=$(readme_command deploy/setup.sh)
tests=$(readme_command tests/run.sh)
make_bare_system source
cp -a "$work/source" "$work/packages"

git clone --quiet --bare "file://$PWD" "$work/source/srv/lagloop.git"
inside source chown -R newcomer /srv/lagloop.git
as_user source "sudo apt-get update -qq; sudo apt-get install -y -qq --no-install-recommends git"
as_user source "git clone file:///srv/lagloop.git"
as_user source "cd lagloop; $demo"
as_user source "mkdir elsewhere; cd elsewhere; ../lagloop/build/bin/lagloop demo"
as_user source "cd lagloop; deploy/package.sh"

cp "$work"/source/home/newcomer/lagloop/build-package/*.deb "$work/packages/srv/"
install="sudo apt-get install -y -qq --no-install-recommends"
as_user packages "sudo apt-get update -qq; $install /srv/lagloop-mobile_*.deb"
as_user packages "lagloop-mobile --version; ! dpkg-query -W | grep -E '^lib(lapack|blas[0-9]|openblas|microhttpd)'"
as_user packages "$install /srv/lagloop_*.deb; lagloop demo"

as_user source "cd lagloop; deploy/setup.sh test; python3 -B -m pytest -q tests/system/slow/test_arm.py"
as_user source "cd lagloop; $tests"
echo "All of it worked on a bare Debian $1, in $SECONDS s."
