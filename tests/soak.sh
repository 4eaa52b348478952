#!/usr/bin/env bash
# The long checks: 100 million steps, 1,000 runs against one evaluator, 200 seeded faults, and the
# threaded code under ThreadSanitizer.
set -euo pipefail
cd "$(dirname "$0")/.."

SOAK=1 FAULTS=200 tests/run.sh -R 'system.(soak|faults)' --timeout 3600 --verbose
SANITIZE=thread tests/run.sh -R 'system.(run|resume|simulate|sweep)$'
