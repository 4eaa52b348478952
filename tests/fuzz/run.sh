#!/usr/bin/env bash
# Fuzzes each parser with libFuzzer, AddressSanitizer and UBSan.
#
#   tests/fuzz/run.sh [SECONDS_EACH [TARGET...]]
#
# What it finds is left in build-fuzz/. Once that is fixed, add the input to corpus/TARGET.
set -euo pipefail
cd "$(dirname "$0")/../.."

deploy/setup.sh build test fuzz
cmake -S . -B build-fuzz -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang -DBUILD_TESTING=ON \
    -DLAGLOOP_SANITIZE=address,undefined,fuzzer-no-link
seconds=${1:-600}
shift || true
(($#)) || set -- tests/fuzz/corpus/*
for name in "${@##*/}"; do
    cmake --build build-fuzz --target "fuzz_$name"
    mkdir -p "build-fuzz/corpus/$name"
    "build-fuzz/tests/fuzz/fuzz_$name" -max_total_time="$seconds" -timeout=20 -verbosity=0 \
        -print_final_stats=1 -artifact_prefix="$PWD/build-fuzz/$name-" \
        "$PWD/build-fuzz/corpus/$name" "$PWD/tests/fuzz/corpus/$name"
done
