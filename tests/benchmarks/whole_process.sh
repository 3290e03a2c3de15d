#!/usr/bin/env bash
# Times the program as a user runs it: the best wall time of several runs, and the peak memory.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/../../tools/setup.sh"

need time
# shellcheck disable=SC2119 # the usual options
configure
compile rackcast
cd "$root/tests/benchmarks"

# measure TITLE RUNS ARGUMENT...
measure() {
  local title=$1 runs=$2 best='' start took run kibibytes
  shift 2
  kibibytes=$({ /usr/bin/time -f %M "$build/rackcast" "$@" --json >/dev/null; } 2>&1)
  for ((run = 0; run < runs; run++)); do
    start=${EPOCHREALTIME//[.,]/}
    "$build/rackcast" "$@" --json >/dev/null
    took=$((${EPOCHREALTIME//[.,]/} - start))
    if [[ -z $best ]] || ((took < best)); then best=$took; fi
  done
  printf '%-48s %7d.%d ms %6d MiB\n' "$title" $((best / 1000)) $((best % 1000 / 100)) $((kibibytes / 1024))
}

# llama GPUS PLACEMENT PORTS RUNS: 16 micro-batches for each replica of 128 GPUs.
llama() {
  measure "Llama 405B, $1 GPUs, $2" "$4" run llama-405b.json --set "cluster.gpus=$1" --set "cluster.placement=$2" \
    --set "cluster.fabric.switch_ports=$3" --set "workload.global_batch=$(($1 / 8))"
}

measure "GPT-3 175B, one step" 20 run gpt3-175b.json
measure "GPT-3 175B, plan" 3 plan gpt3-175b.json --set workload.plan=auto
for placement in packed scattered; do
  llama 13056 "$placement" 128 3
  llama 131072 "$placement" 128 3
done
for example in "$root"/scenarios/examples/*.json; do
  name=$(basename "$example" .json)
  if [[ $name == budget ]]; then measure "design $name" 1 design "$name"; else measure "compare $name" 1 compare "$name"; fi
done
