#!/usr/bin/env bash
# Usage: reads_any_text.sh CHAR_LSTM
# It learns a verse by heart, the same from a Windows file, and says what is wrong with a bad one.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
char_lstm=("$1" --threads 1 --batch-size 4 --window 10 --epochs 2 --length 34 --temperature 0.01)

verse=$'Grüße, 世界 🙂\nßüß 界世\n'
for _ in {1..60}; do printf %s "$verse"; done >unix
printf '\xEF\xBB\xBF' | cat - unix | sed 's/$/\r/' >windows
for file in unix windows; do
  "${char_lstm[@]}" --data $file --prompt Grüß | sed 's/train_seconds=[^ ]*//' >$file.out
done
cat unix.out
cmp unix.out windows.out
[[ $(<unix.out) == "$verse$verse"* ]]

refused() {
  if "${char_lstm[@]}" "${@:2}" 2>error; then return 1; fi
  grep "$1" error
}
: >empty
printf %s "$verse" >short
printf 'caf\xE9 au lait' >latin1
refused "cannot read 'missing': No such file" --data missing
refused "cannot read '.': Is a directory" --data .
refused "'empty' is empty" --data empty
refused "nan is not a number" --data unix --learning-rate nan
refused "'short' is too short: it has 19 characters" --data short
refused "cannot read 'latin1'.*not UTF-8 at byte 3" --data latin1
refused "the prompt has a character that 'unix' lacks" --data unix --prompt x

"${char_lstm[@]}" --data unix --checkpoint-dir run >/dev/null
tr G H <unix >other
refused "made with another set of characters" --data other --checkpoint-dir run
