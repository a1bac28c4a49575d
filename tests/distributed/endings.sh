#!/usr/bin/env bash
# usage: endings.sh MPIRUN PROGRAM. Runs the cases of endings_test.cpp.
set -euo pipefail
mpirun=$1 program=$2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# expect RANKS CASE passes|fails WORDS
expect() {
  local status=0 outcome=fails
  timeout 100 "$mpirun" -n "$1" "$program" --no-skip "--test-case=ending: $2" >log 2>&1 || status=$?
  ((status != 0)) || outcome=passes
  ((status != 124)) || outcome=hangs
  [[ $outcome == "$3" ]] && grep -qF "$4" log && return
  cat log
  echo "the job '$2' $outcome; wanted: it $3, and says '$4'"
  exit 1
}

expect 3 throws fails "rank 1 failed: no luck"
rm -r run
expect 2 exits fails "rank 1 has ended"
rm -r run
expect 2 "is killed" fails "signal 9"
expect 3 "is restarted" passes "resumed after step 4"
expect 2 "fails between two sums" fails "rank 1 failed, so the job ends"
expect 2 "fails in a search without end" fails "rank 1 failed, so the job ends: no luck"
