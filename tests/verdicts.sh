#!/usr/bin/env bash
# Holds predict, simulate and run to brute force in NumPy. It needs the build of tests/run.sh.
#
#   tests/verdicts.sh             seeds 0 to 9,999
#   tests/verdicts.sh SEED        that one
#   tests/verdicts.sh FIRST LAST  those, ends included
set -euo pipefail
cd "$(dirname "$0")/.."

first=${1:-0}
last=${2:-${1:-9999}}
OPENBLAS_NUM_THREADS=1 VERDICT_SEEDS=$first:$((last + 1)) \
    /usr/bin/python3 -B -m pytest -q tests/system/test_verdict_properties.py
