#!/usr/bin/env bash
# Formatters, linters and type checks. It needs the build folder that tests/run.sh makes.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/setup.sh lint
each() { xargs -0 -r "$@"; }
files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.c' '*.h' | each clang-format --dry-run -Werror
files '*.sh' .ci/run | each shellcheck
files '*.py' | each /usr/bin/black --check --quiet
files '*.py' | each /usr/bin/flake8
files '*.py' ':!tests' | each /usr/bin/mypy
(cd server/web && npm ci --silent --ignore-scripts --prefer-offline && npm run --silent lint)
# One file a process: clang-tidy 14 carries its view of va_list over from one file to the next.
files '*.c' | each -P "$(nproc)" -n 1 clang-tidy -p build --quiet 2>&1 |
    { grep -v ' generated\.$' || true; }
