#!/usr/bin/env bash
# Times one step on 1,048,576 scattered GPUs against one on a tenth as many, as whole processes, on several fabrics.
# Usage: million_gpus.sh [PROGRAM]   (by default, it builds one)
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/../../tools/setup.sh"

need time
if (($# == 0)); then
  # shellcheck disable=SC2119 # the usual options
  configure
  compile rackcast
fi
program=${1:-$build/rackcast}

# measure GPUS RUNS SETTING...: prints the best wall time in microseconds, and the peak memory in MiB.
measure() {
  local gpus=$1 runs=$2 best='' start took run kibibytes setting words=()
  shift 2
  for setting in "cluster.gpus=$gpus" "workload.global_batch=$((gpus / 8))" cluster.placement=scattered \
    cluster.fabric.switch_ports=256 "$@"; do
    words+=(--set "$setting")
  done
  for ((run = 0; run < runs; run++)); do
    start=${EPOCHREALTIME//[.,]/}
    kibibytes=$({ /usr/bin/time -f %M "$program" run "$root/tests/benchmarks/llama-405b.json" "${words[@]}" --json >/dev/null; } 2>&1)
    took=$((${EPOCHREALTIME//[.,]/} - start))
    if [[ -z $best ]] || ((took < best)); then best=$took; fi
  done
  echo "$best $((kibibytes / 1024))"
}

# compare TITLE SETTING...
compare() {
  local title=$1 small large
  shift
  small=$(measure 104832 3 "$@")
  large=$(measure 1048576 3 "$@")
  awk -v title="$title" '{ printf "%-22s %7.2f s %5d MiB %9.2f s %5d MiB %8.1f\n", title, $1 / 1e6, $2, $3 / 1e6, $4, $3 / $1 }' \
    <<<"$small $large"
}

printf '%-22s %19s %21s %8s\n' "Llama 405B, scattered" "104,832 GPUs" "1,048,576 GPUs" Ratio
compare "Fat tree, ECMP"
compare "Fat tree, adaptive" cluster.fabric.routing=adaptive
compare "Dragonfly, ECMP" cluster.fabric.topology=dragonfly
compare "Dragonfly, adaptive" cluster.fabric.topology=dragonfly cluster.fabric.routing=adaptive
