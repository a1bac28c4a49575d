#!/usr/bin/env bash
# Usage: agent_survives_kill.sh EXAMPLE [FLAG...]
# Kills the example once it reports its first round, and compares its end with an unbroken run's.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkfifo "$folder/reports"

"$@" --checkpoint-dir "$folder/broken" >"$folder/reports" &
exec 3<"$folder/reports"
read -r -u 3
kill -KILL $! || true # It may be over already.
wait $! || true

"$@" --checkpoint-dir "$folder/broken" | grep "resumed after step"
"$@" --checkpoint-dir "$folder/unbroken" >/dev/null
cmp "$folder"/{broken,unbroken}/latest.safetensors
