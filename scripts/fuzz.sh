#!/usr/bin/env bash
# Runs each fuzz target for the time given, such as 10s. Go saves an input that
# fails under the package's testdata/fuzz, where it becomes a test.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0
while read -r dir; do
  # Only our own code guides the search. go test -fuzz would first compile
  # every dependency again.
  go test -c -vet=off -ldflags=-w -gcflags="$(go list -m)/...=-d=libfuzzer" -o "$scratch/test" "$dir"
  for target in $(cd "$dir" && "$scratch/test" -test.list '^Fuzz'); do
    echo "$target in $dir"
    (cd "$dir" && "$scratch/test" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "$1" \
      -test.fuzzminimizetime 1s -test.fuzzcachedir "$(go env GOCACHE)/fuzz/payonce/$dir") || status=1
  done
done < <(grep -rl --include='*_test.go' --exclude-dir='.?*' '^func Fuzz' . | sed 's|/[^/]*$||' | sort -u)
exit "$status"
