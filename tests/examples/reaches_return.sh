#!/usr/bin/env bash
# Usage: reaches_return.sh RETURN EXAMPLE [FLAG...]
# The example must end with a mean return of at least RETURN, for at least four of five seeds.
set -euo pipefail

for seed in 1 2 3 4 5; do "${@:2}" --seed "$seed" | tail -n 1; done |
  awk -F = -v least="$1" '
    { print }
    $1 == "mean_return" && $2 + 0 >= least { ++reached }
    END { exit reached < 4 }'
