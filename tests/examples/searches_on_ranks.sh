#!/usr/bin/env bash
# Usage: searches_on_ranks.sh MPIRUN TUNE
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

search=("$1" -n 2 "$2" --threads 1 --epochs 3 --batch-size 500 --storage studies.log)
"${search[@]}" --trials 2 | tee output
"${search[@]}" --trials 1 --together | tee -a output
(($(grep -c '^trial=[0-2] state=complete' output) == 3))
(($(grep -cE '^best: .* test_accuracy=0\.[78]' output) == 2))
