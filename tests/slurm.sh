#!/usr/bin/env bash
# Tries deploy/sweep.sbatch on a real one-node Slurm from Debian's packages: sudo tests/slurm.sh
#
# The cluster lives in a temporary folder and in a network namespace of its own, which has only
# loopback. It neither reads nor changes the configuration of a Slurm that is already there.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
export LAGLOOP=${LAGLOOP_BIN:-$root/build/bin}/lagloop

if ((EUID != 0)); then
    echo "slurmd needs root: run this with sudo" >&2
    exit 2
fi
if [[ ${1:-} != --in-namespace ]]; then
    "$root/deploy/setup.sh" slurm
    exec unshare --net --uts "$0" --in-namespace
fi

scratch=$(mktemp -d)
daemons=()

stop_cluster() {
    local status=$? i
    for ((i = ${#daemons[@]} - 1; i >= 0; i--)); do
        kill "${daemons[i]}" 2>/dev/null || continue
        wait "${daemons[i]}" || true
    done
    ((status == 0)) || tail -n 20 "$scratch"/*.{log,out} >&2 || true
    rm -rf "$scratch"
}

start() {
    "$@" >"$1.log" 2>&1 &
    daemons+=($!)
}

await() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.2
    done
}

is_node_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }

start_cluster() {
    hostname localhost
    ip link set lo up
    # Slurm resolves no name, not even localhost, on a host whose only address is 127.0.0.1.
    ip address add 127.0.0.2/8 dev lo
    chmod 755 .
    mkdir state spool
    cat >slurm.conf <<END
ClusterName=lagloop
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES State=UP
END
    export SLURM_CONF=$scratch/slurm.conf
    mungekey --create --keyfile=munge.key
    start munged --foreground --key-file="$scratch/munge.key" --socket="$scratch/munge.socket" \
        --pid-file="$scratch/munged.pid" --seed-file="$scratch/munge.seed"
    await test -S munge.socket
    start slurmctld -D
    start slurmd -D
    await is_node_idle
}

submit() {
    timeout 300 sbatch --wait --array="$1" "$root/deploy/sweep.sbatch" 4 "${sweep[@]}" -o "by shards"
}

trap stop_cluster EXIT
cd "$scratch"
start_cluster

sweep=(example3 --vary 'alpha=0.01:0.06:0.01' --vary 'cloud.delay=0:199' --set 'description=a b')
submit 0,1,3
"$LAGLOOP" report "by shards" 2>&1 | grep 'in shard 2 of 4' >/dev/null
submit 2
"$LAGLOOP" report "by shards" >/dev/null
"$LAGLOOP" sweep "${sweep[@]}" -o whole >/dev/null
cmp "by shards/sweep.jsonl" whole/sweep.jsonl
cmp "by shards/sweep.csv" whole/sweep.csv
echo "$(sinfo --version): four array tasks gave the rows of the whole sweep"
