#!/usr/bin/env bash
# Usage: trains_on_ranks.sh MPIRUN FASHION_MNIST
# Trains the perceptron on two ranks, goes on with three, and compares that with one process.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

train=("$2" --threads 1 --batch-size 500)
"${train[@]}" --epochs 2 --log-dir alone >/dev/null
"$1" -n 2 "${train[@]}" --epochs 1 --checkpoint-dir run --log-dir run
"$1" -n 3 "${train[@]}" --epochs 2 --checkpoint-dir run --log-dir run 2>&1 | tee output
(($(grep -c 'resumed after step 114' output) == 1))
(($(grep -c 'test_accuracy=0\.8' output) == 1))

# Rounding differs, and Adam magnifies that, so each epoch's mean loss is compared.
paste -d, <(cut -d, -f3 alone/log.csv) <(cut -d, -f3 run/log.csv) | tee losses
awk -F, 'NR > 1 && ($1 - $2) ^ 2 < 0.003 ^ 2 { ++close_ones } END { exit close_ones != 2 }' losses
