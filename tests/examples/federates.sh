#!/usr/bin/env bash
# Usage: federates.sh MPIRUN FEDERATED
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

train=("$2" --threads 1)
"${train[@]}" --rounds 100 | grep test_accuracy=
cut -d, -f11 federated.csv | grep -cE '^0\.(8[5-9]|9)'
(($(wc -l <federated.csv) == 101))

# Begun alone and finished on two ranks, it is the run that one process makes.
for split in shards dirichlet; do
  flags=(--split "$split" --server adam --mu 0.01 --drop-out 0.3)
  "${train[@]}" "${flags[@]}" --rounds 3 --csv unbroken.csv
  "${train[@]}" "${flags[@]}" --rounds 1 --csv broken.csv --checkpoint "$split"
  echo "2,a row that was cut sh" >>broken.csv
  "$1" -n 2 "${train[@]}" "${flags[@]}" --rounds 3 --csv broken.csv --checkpoint "$split"
  diff unbroken.csv broken.csv
done

# The table of the first split could not be continued by the second, and was kept.
(($(wc -l <broken.csv.1) == 4))
if "${train[@]}" --checkpoint shards --server adam 2>refusal; then exit 1; fi
grep "pass --clients 100 --split shards" refusal
