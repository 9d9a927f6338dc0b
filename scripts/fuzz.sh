#!/bin/sh
# Runs fuzz targets that are built in build/fuzz, one after another.
#
#   fuzz.sh SECONDS NAME...
set -eu

seconds=$1
shift
build=build/fuzz
mkdir -p $build/failures
for name in "$@"; do
    mkdir -p "$build/corpus/$name"
    words=tests/fuzz/$name.dict
    [ -f "$words" ] || words=""
    log=$build/$name.log
    if ! "$build/tests/fuzz/fuzz_$name" -max_total_time="$seconds" -timeout=20 -len_control=20 \
        ${words:+-dict=$words} -artifact_prefix="$build/failures/$name-" \
        "$build/corpus/$name" "tests/fuzz/corpus/$name" >"$log" 2>&1; then
        grep -vE '^(#[0-9]|INFO:|.NEW_FUNC)' "$log" | tail -n 80
        exit 1
    fi
    echo "$name: no fault; $(grep DONE "$log")"
done
