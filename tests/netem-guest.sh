#!/usr/bin/env bash
# Run a script as root in a throw-away Linux guest that has real `tc netem`.
#
#   netem-guest.sh PROGRAM_DIR SCRIPT OUT_DIR [SCRIPT_ARG...]
#
# The guest is Debian's cloud kernel under QEMU software emulation, with no
# network card and no access to the host's files. SCRIPT is run by bash in a
# copy of PROGRAM_DIR (which is on PATH), next to iproute2 and busybox; the
# shared libraries its programs need are copied in too. What it prints is shown
# as it runs, and what it writes under $OUT is copied to OUT_DIR.
#
# Exit status: the script's; 124 on time-out; 125 if the guest could not be run.
# Needs: x86-64 Debian with package lists (apt-get update), qemu-system-x86,
# iproute2. The kernel and busybox are downloaded once, never installed.
#
#   GUEST_TIMEOUT    seconds allowed for the script (300)
#   GUEST_CPUS       virtual CPUs (1)
#   GUEST_MEM        memory in MiB; the guest's files live in it too (512)
#   GUEST_MODULES    further kernel modules to load
#   GUEST_TOOLS      further host programs to copy in
#   GUEST_QEMU_ARGS  further QEMU arguments
set -Eeuo pipefail

die() { echo "netem-guest: $*" >&2; exit 125; }
trap 'die "failed at line $LINENO"' ERR

[ $# -ge 3 ] || die "usage: netem-guest.sh PROGRAM_DIR SCRIPT OUT_DIR [SCRIPT_ARG...]"
programs=$1 script=$2 out=$3
shift 3
[ -d "$programs" ] || die "no such folder: $programs"
[ -f "$script" ] || die "no such script: $script"
limit=${GUEST_TIMEOUT:-300}
[[ $limit =~ ^[1-9][0-9]*$ ]] || die "GUEST_TIMEOUT must be a whole number of seconds"

PATH=$PATH:/usr/sbin:/sbin
tools="bash ip tc ss ${GUEST_TOOLS:-}"
modules="virtio_pci virtio_blk veth bridge ifb sch_netem sch_prio sch_htb sch_tbf
         sch_ingress cls_u32 act_mirred tcp_diag ${GUEST_MODULES:-}"
for t in qemu-system-x86_64 $tools; do
    type -P "$t" >/dev/null || die "$t not found (apt-get install qemu-system-x86 iproute2)"
done

cache=${XDG_CACHE_HOME:-$HOME/.cache}/netem-guest
mkdir -p "$cache" "$out"
cache=$(cd "$cache" && pwd)
work=$(mktemp -d "$cache/run.XXXXXX")
qemu_pid=
# shellcheck disable=SC2317,SC2015 # the trap calls it
cleanup() {
    if [ -n "$qemu_pid" ]; then kill "$qemu_pid" 2>/dev/null && wait "$qemu_pid" || true; fi
    rm -rf "$work"
}
trap cleanup EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

# Download and unpack the kernel and busybox. Delete the cache to refresh them.
fetch_base() {
    local kernel deb
    kernel=$(apt-cache depends linux-image-cloud-amd64 2>/dev/null |
        awk '/Depends: linux-image/ { print $2 }' || true)
    [ -n "$kernel" ] || die "no kernel package known: run apt-get update"
    (cd "$work" && apt-get download "$kernel" busybox-static) >"$work/apt.log" 2>&1 ||
        { cat "$work/apt.log" >&2; die "download failed: run apt-get update"; }
    for deb in "$work"/*.deb; do dpkg -x "$deb" "$work/base"; done
    [ -e "$work/base/bin" ] || ln -s usr/bin "$work/base/bin"
    [ -e "$work/base/lib" ] || ln -s usr/lib "$work/base/lib"
    "$work/base/bin/busybox" depmod -b "$work/base" "$(ls "$work/base/lib/modules")"
    mv -T "$work/base" "$cache/base" 2>/dev/null || [ -d "$cache/base" ] # another run won
}
[ -d "$cache/base" ] || fetch_base
busybox=$cache/base/bin/busybox
release=$(ls "$cache/base/lib/modules")
moddir=$cache/base/lib/modules/$release

# Build the guest's root file system.
root=$work/root
mkdir -p "$root"/{bin,dev,etc,proc,sys,run,tmp,var,out,programs,"lib/modules/$release"}
ln -s ../run "$root/var/run"
echo '127.0.0.1 localhost' >"$root/etc/hosts"
cp -RL "$programs/." "$root/programs"
cp "$script" "$root/script"
cp "$busybox" "$root/bin"
for t in $tools; do cp -L "$(type -P "$t")" "$root/bin"; done
ln -s bash "$root/bin/sh" # busybox's sh would run its own ip and tc, not iproute2's
for t in $("$busybox" --list); do [ -e "$root/bin/$t" ] || ln -s busybox "$root/bin/$t"; done
mkdir -p "$root/usr" && ln -s ../bin "$root/usr/bin"
{
    # Shared libraries, and netem's delay distribution tables.
    find "$root/bin" "$root/programs" -type f -perm -u+x -exec ldd {} + 2>/dev/null |
        awk '/\(0x/ { print ($2 == "=>" ? $3 : $1) }' | grep '^/' | grep -vF "$root" || true
    dpkg -L iproute2 | grep '\.dist$'
} | sort -u | while read -r f; do install -D "$f" "$root$f"; done
cp "$moddir/modules.dep" "$root/lib/modules/$release"
for m in $modules; do
    files=$(grep -E "(^|/)${m//[_-]/[_-]}\.ko[.a-z]*:" "$moddir/modules.dep" | tr -d :) ||
        die "no such kernel module: $m"
    for f in $files; do install -D "$moddir/$f" "$root/lib/modules/$release/$f"; done
done

{
    echo '#!/bin/bash'
    declare -p modules limit
    echo "args=(${*@Q})"
    cat <<'INIT'
export PATH=/programs:/bin HOME=/tmp OUT=/out
export OPENBLAS_CORETYPE=Prescott # it takes qemu64 for an Opteron, whose 3DNow! that lacks
mount -t proc proc /proc && mount -t sysfs sys /sys && mount -t devtmpfs dev /dev &&
    ln -s /proc/self/fd /dev/fd && modprobe -a $modules && ip link set lo up || reboot -f
ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
exec 3>/dev/ttyS1
stty -F /dev/ttyS1 raw
cd /programs
bash /script "${args[@]}" </dev/null >&3 2>&3 &
job=$!
{ sleep "$limit"; : >/timed-out; kill -KILL $job; } &
wait $job
status=$?
[ -e /timed-out ] && status=124
echo $status >/status
stty -F /dev/ttyS1 raw # returns once the output has drained
tar -cf /dev/vda -C / out status && sync
reboot -f
INIT
} >"$root/init"
chmod 755 "$root" "$root/init"
(cd "$root" && find . | "$busybox" cpio -o -H newc -R 0:0 2>/dev/null) >"$work/initrd"
truncate -s "${GUEST_MEM:-512}M" "$work/result" # sparse; receives a tar of $OUT

# First serial port: the kernel's log. Second: the script's output.
# shellcheck disable=SC2086
(cd "$work" && exec timeout -k 5 $((limit + 60)) qemu-system-x86_64 \
    -accel tcg -cpu qemu64 -smp "${GUEST_CPUS:-1}" -m "${GUEST_MEM:-512}" \
    -nodefaults -nic none -display none -no-reboot \
    -kernel "$cache/base/boot/vmlinuz-$release" -initrd initrd \
    -append 'console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable cryptomgr.notests' \
    -serial file:console.log -serial stdio \
    -drive file=result,format=raw,if=virtio ${GUEST_QEMU_ARGS:-}) </dev/null &
qemu_pid=$!
qemu_status=0
wait "$qemu_pid" || qemu_status=$?
qemu_pid=

mkdir "$work/back"
if ! tar -xf "$work/result" -C "$work/back" --no-same-owner || [ ! -s "$work/back/status" ]; then
    tail -n 30 "$work/console.log" >&2 || true
    die "the guest gave no result (QEMU status $qemu_status)"
fi
cp -R "$work/back/out/." "$out"
status=$(cat "$work/back/status")
[ "$status" != 124 ] || echo "netem-guest: timed out (limit ${limit}s)" >&2
exit "$status"
