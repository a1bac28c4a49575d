#!/usr/bin/env bash
# Usage: federates.sh MPIRUN FEDERATED
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

train=("$2" --threads 1)
"${train[@]}" --rounds 100 | grep -E 'test_accuracy=0\.(8[5-9]|9)'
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

echo "my,own,table" >other.csv
"${train[@]}" --csv other.csv 2>&1 | grep "is another table" || ((PIPESTATUS[1] == 0))
[[ $(<other.csv) == my,own,table ]]
