#!/usr/bin/env bash
# Usage: survives_kills.sh EXAMPLE [FLAG...]
# Kills the example ever later until it finishes, and compares its files with an unbroken run's.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

started=${EPOCHREALTIME//[.,]/}
"$@" --checkpoint-dir unbroken --log-dir unbroken >/dev/null 2>&1
microseconds=$((${EPOCHREALTIME//[.,]/} - started))

for ((twelfths = 1; ; ++twelfths)); do
  status=0
  timeout --foreground --signal KILL "$((microseconds * twelfths / 12))e-6" \
    "$@" --checkpoint-dir broken --log-dir broken >>output 2>&1 || status=$?
  ((status == 137)) || break
done
cat output
((status == 0))
grep -q "resumed after step" output
for file in latest.safetensors best.safetensors log.csv; do cmp "unbroken/$file" "broken/$file"; done
