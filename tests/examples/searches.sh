#!/usr/bin/env bash
# Usage: searches.sh TUNE
# Runs a short search, continues it, and reads it back.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

search=("$1" --threads 1 --epochs 3 --batch-size 500 --storage studies.log --study short)
"${search[@]}" --trials 5 --jobs 2 | tee first
"${search[@]}" --trials 2 | tee second
(($(grep -c '^trial=[0-4] state=complete' first) == 5))
grep -q '^trial=5 state=pruned' second
grep -qE '^best: .* test_accuracy=0\.8[4-9]' second
[[ $("${search[@]}" --trials 0) == "$(tail -n 1 second)" ]]
