#!/usr/bin/env bash
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

usage() {
    cat <<'EOF'
Usage: lagloop-shape on DEVICE PORT WORDS...
  or:  lagloop-shape show DEVICE
  or:  lagloop-shape off DEVICE
Put netem on what this host sends from or to one port, and on nothing else.

Run it as root on the evaluator's host. WORDS are netem's, and `on` again changes
them. `show` counts packets and drops. `off` or a reboot undoes it.
PORT is a TCP port, whose packets stay in order unless WORDS has `reorder`. For
an evaluator whose transport is udp, write it as 7000/udp.

Example:
  sudo lagloop-shape on eth0 7000 delay 100ms 10ms
EOF
}

# Marks the queue as this script's own. Its priorities use bands 1 to 3, so only a filter reaches 4.
HANDLE=1a91:
BAND=${HANDLE}4

stop() {
    echo "lagloop-shape: $2" >&2
    exit "$1"
}

root_handle() { tc qdisc show dev "$device" root | awk '{ print $3; exit }'; }
is_shaped() { [[ $(root_handle) == "$HANDLE" ]]; }

add_filters() {
    local end
    for end in sport dport; do
        tc filter add dev "$device" parent $HANDLE protocol ip prio 1 u32 \
            match ip protocol $protocol 0xff match ip $end "$port" 0xffff flowid $BAND
        tc filter add dev "$device" parent $HANDLE protocol ipv6 prio 2 u32 \
            match ip6 protocol $protocol 0xff match ip6 $end "$port" 0xffff flowid $BAND
    done
}

shape() {
    # With any rate, netem lets no packet overtake another, which would make TCP back off.
    local protocol=6 order=(rate 1tbit)
    if [[ $port == */udp ]]; then protocol=17 port=${port%/udp} order=(); fi
    if [[ $* == *reorder* ]]; then order=(); fi
    if ! [[ $port =~ ^[1-9][0-9]{0,4}$ ]] || ((port > 65535)); then
        stop 2 "$port: is not a port: give the number in the link's HOST:PORT"
    fi
    is_shaped || [[ $(root_handle) =~ ^(0:)?$ ]] ||
        stop 2 "$device: has a queue that somebody set up, and off could not put it back: remove it first"
    unshape
    tc qdisc add dev "$device" root handle $HANDLE prio bands 4 ||
        stop 1 "$device: cannot add a queue: run as root, on a kernel with sch_prio"
    trap 'unshape; echo "lagloop-shape: $device is not shaped" >&2' EXIT
    tc qdisc add dev "$device" parent $BAND netem ||
        stop 1 "this kernel has no netem: use the scenario's \`latency\`, which lagloop injects"
    # netem counts the packets that it delays against its limit, and drops the rest.
    tc qdisc change dev "$device" parent $BAND netem limit 1000000 "${order[@]}" "$@" ||
        stop 2 "tc did not take \"$*\": see man tc-netem"
    add_filters
    trap - EXIT
}

unshape() {
    if is_shaped; then tc qdisc del dev "$device" root; fi
}

show() {
    if is_shaped; then tc -s qdisc show dev "$device" parent $BAND; else echo "$device is not shaped"; fi
}

case ${1:-}:$# in
--help:1 | -h:1) usage && exit ;;
show:2 | off:2) ;;
on:[123]) stop 2 "give a device, a port and netem's words, as in: on eth0 7000 delay 100ms" ;;
on:*) port=$3 ;;
*) usage >&2 && exit 2 ;;
esac
device=$2
type -P tc >/dev/null || stop 2 "cannot find tc: install iproute2"
ip link show dev "$device" &>/dev/null ||
    stop 2 "$device: no such device: \`ip route get ADDRESS\` names the one towards the coordinator"

case $1 in
on) shape "${@:4}" ;;
off) unshape ;;
esac
show
