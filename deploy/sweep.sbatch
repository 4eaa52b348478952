#!/usr/bin/env bash
# One shard of a sweep, as one task of a Slurm job array:
#
#   sbatch --array=0-15 deploy/sweep.sbatch 16 example3 --vary cloud.delay=0:200 -o DIR
#
# The first argument is the number of shards, and the rest go to `lagloop sweep`. The number is not
# taken from the array, so that `--array=3,7` can repeat two shards of the sixteen.
# Every node must see DIR and the scenario's files under the same paths. LAGLOOP names the program
# if it is not on the PATH.
#SBATCH --job-name=lagloop-sweep
#SBATCH --ntasks=1
#SBATCH --requeue
set -euo pipefail

if [[ -z ${SLURM_ARRAY_TASK_ID:-} || ! ${1:-} =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: sbatch --array=0-LAST sweep.sbatch SHARDS SCENARIO --vary KEY=VALUES... -o DIR" >&2
    exit 2
fi
exec "${LAGLOOP:-lagloop}" sweep --shard "$SLURM_ARRAY_TASK_ID/$1" \
    --threads "${SLURM_CPUS_PER_TASK:-1}" "${@:2}"
