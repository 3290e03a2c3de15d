#!/usr/bin/env bash
# Runs rackcast-measure as a user would, with every GPU hidden.
set -euo pipefail
kit=$(realpath "$1")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# expect STATUS TEXT [VARIABLE=VALUE...] -- [ARGUMENT...]
expect() {
  local wanted=$1 text=$2 variables=() status=0 output
  shift 2
  while [[ $1 != -- ]]; do
    variables+=("$1")
    shift
  done
  shift
  output=$(env -i LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" CUDA_VISIBLE_DEVICES= "${variables[@]}" "$kit" "$@" 2>&1) ||
    status=$?
  [[ $status == "$wanted" && $output == *"$text"* ]] && return 0
  echo "${variables[*]} rackcast-measure $*: wanted status $wanted and \"$text\", got $status and: $output" >&2
  return 1
}

expect 0 "--soak DURATION" -- --help
expect 2 'unknown argument "--sock"' -- --sock 1h
expect 2 'cannot write in "absent"' -- -o absent/result.json
expect 2 'RANK="4"' RANK=4 WORLD_SIZE=4 --
expect 2 "--ranks 8: torchrun started 2" RANK=0 WORLD_SIZE=2 -- --ranks 8

echo earlier >result.json
expect 1 "no usable NVIDIA GPU" -- -o result.json

job=(WORLD_SIZE=2 LOCAL_WORLD_SIZE=2)
expect 1 "waiting for rank 1 of 2" RANK=0 "${job[@]}" -- -o result.json --timeout 0.2s
expect 1 "waiting for rank 0" RANK=1 "${job[@]}" -- -o result.json --timeout 0.2s

# Two ranks meet, and both end with the reason.
expect 1 "no usable NVIDIA GPU" RANK=1 "${job[@]}" -- -o result.json &
expect 1 "no usable NVIDIA GPU" RANK=0 "${job[@]}" -- -o result.json
wait $!

# A run that never started leaves earlier results alone, and nothing behind.
[[ $(cat result.json) == earlier && $(ls -A) == result.json ]]
