#!/usr/bin/env bash
# Holds predict, simulate and run to brute force in NumPy. It needs the build of tests/run.sh.
#
#   tests/verdicts.sh             seeds 0 to 9,999, and the fleets from 1,000,000 to 1,002,999
#   tests/verdicts.sh SEED        that one
#   tests/verdicts.sh FIRST LAST  those, ends included
set -euo pipefail
cd "$(dirname "$0")/.."

seeds=0:10000,1000000:1003000
[[ $# == 0 ]] || seeds=$1:$((${2:-$1} + 1))
OPENBLAS_NUM_THREADS=1 VERDICT_SEEDS=$seeds \
    /usr/bin/python3 -B -m pytest -q tests/system/test_verdict_properties.py
