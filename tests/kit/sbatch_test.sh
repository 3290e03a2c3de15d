#!/usr/bin/env bash
# Runs measure.sbatch with the variables of a Slurm job, and an srun that only prints what it was asked.
set -euo pipefail
script=$(realpath "$1")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

mkdir bin
printf '#!/bin/sh\necho "$@"\n' >bin/srun
printf '#!/bin/sh\necho "$@"\n' >bin/scontrol
printf '#!/bin/sh\nexit 1\n' >bin/nvidia-smi
touch "the kit"
chmod +x bin/* "the kit"

# expect TEXT PROGRAM [VARIABLE=VALUE...]
expect() {
  local text=$1 program=$2 output
  shift 2
  output=$(env -i PATH="$PWD/bin:$PATH" "$@" "$script" "$program" --soak 1min 2>&1) || true
  [[ $output == *"$text"* ]] && return 0
  echo "$*: wanted \"$text\", got: $output" >&2
  return 1
}

job=(SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=3 'SLURM_JOB_NODELIST=n[1-3]' 'SLURM_JOB_CPUS_PER_NODE=128(x2),96')
# The smallest node's 96 CPUs go to 8 ranks, or to 4.
expect "--nodes 3 --ntasks 24 --ntasks-per-node 8 --cpus-per-task 12 " "./the kit" "${job[@]}" SLURM_GPUS_ON_NODE=8
expect "--ntasks 12 --ntasks-per-node 4 --cpus-per-task 24 " "./the kit" "${job[@]}" SLURM_GPUS_PER_NODE=h100:4
expect "./the kit --output $PWD/rackcast-7/kit.json --soak 1min" "./the kit" "${job[@]}" SLURM_GPUS_ON_NODE=8
[[ $(ls rackcast-7) == nodes.txt && $(cat rackcast-7/nodes.txt) == "show node n[1-3]" ]]

expect "has no GPUs" "./the kit" "${job[@]}"
expect "is no program" ./absent "${job[@]}" SLURM_GPUS_ON_NODE=8
expect "submit it with sbatch" "./the kit"
