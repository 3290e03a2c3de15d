#!/usr/bin/env bash
# Measures whole nodes under Slurm, with one rank for each GPU, and saves what describes them.
#
#   sbatch [--nodes N] [--gpus-per-node N] [--partition NAME] measure.sbatch PROGRAM [OPTION...]
#
# PROGRAM is the path of rackcast-measure, and the options are its own. The results go to the folder rackcast-JOB.
# Every node must see both. If your site needs `module load` or NCCL's variables, set them before you call sbatch.
#
#SBATCH --job-name=rackcast-measure
#SBATCH --nodes=2
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:45:00
#SBATCH --output=rackcast-%j.log
set -euo pipefail

fail() {
  echo "measure.sbatch: $1" >&2
  exit 2
}

[[ -n ${SLURM_JOB_ID:-} ]] || fail "this is not a Slurm job; submit it with sbatch"
program=$(command -v -- "${1:-}") || fail "\"${1:-}\" is no program; name rackcast-measure first, by its path"
shift

# An exclusive job has all of a node's GPUs, which may be more than it asked for. A request may name a type: h100:8.
gpus=${SLURM_GPUS_ON_NODE:-${SLURM_GPUS_PER_NODE:-}}
gpus=${gpus##*:}
[[ $gpus =~ ^[1-9][0-9]*$ ]] || fail "the job has no GPUs; give sbatch --gpus-per-node"

# Unless told, srun gives a rank one CPU. Share out those of the smallest node, from a list such as 128(x2),96.
cpus=$(tr ',' '\n' <<<"$SLURM_JOB_CPUS_PER_NODE" | cut -d '(' -f 1 | sort -n | head -n 1)
cpus_per_rank=$((cpus > gpus ? cpus / gpus : 1))

folder=$PWD/rackcast-$SLURM_JOB_ID
mkdir -p "$folder"

# describe FILE COMMAND...: the measurement is worth having without these, so one that fails is left out.
describe() {
  local file=$folder/$1
  shift
  if ! "$@" >"$file" || [[ ! -s $file ]]; then rm -f "$file"; fi
}
describe node.txt nvidia-smi topo -m
describe nodes.txt scontrol show node "$SLURM_JOB_NODELIST"

# Unbound, NCCL moves its own threads to the CPUs nearest to each GPU.
NCCL_TOPO_DUMP_FILE=${NCCL_TOPO_DUMP_FILE:-$folder/nccl-topology.xml} \
  srun --nodes "$SLURM_JOB_NUM_NODES" --ntasks "$((SLURM_JOB_NUM_NODES * gpus))" --ntasks-per-node "$gpus" \
  --cpus-per-task "$cpus_per_rank" --cpu-bind none \
  "$program" --output "$folder/kit.json" "$@"
