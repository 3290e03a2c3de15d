#pragma once

#include <cstdint>
#include <string>

#include "models/compute/precision.hpp"
#include "scenarios/keys/json.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

// One kernel timed alone: a line of measurements/kernels.jsonl, or an entry of the kit's `kernels`.
struct KernelTiming {
  enum class Kind { gemm, attention, streaming };

  Kind kind = Kind::gemm;
  std::string kernel;  // as written: "gemm", "causal_attention", "add", "copy"
  std::string device;  // as the driver names it; may be empty
  Precision precision = Precision::bf16;
  Seconds time;     // of one call; for attention, of the forward pass
  Seconds run_for;  // how long it was repeated, which tells burst from sustained; zero where not stated

  // gemm
  std::int64_t m = 0, n = 0, k = 0;

  // attention
  std::string backend;  // "flash2", "cudnn"
  bool causal = true;
  std::int64_t batch = 0, heads = 0, sequence_length = 0, head_dim = 0;
  Seconds backward_time;  // zero where it was not measured

  // streaming: any kernel that states `bytes_moved`
  Bytes bytes_moved;

  // The arithmetic of what `time` covers, with masked scores skipped.
  Flops flops() const;
};

bool is_kernel_timing(const Json& record);

// Throws InputError naming the key at fault; the caller adds the file.
KernelTiming read_kernel_timing(const Json& record);

}  // namespace rackcast
