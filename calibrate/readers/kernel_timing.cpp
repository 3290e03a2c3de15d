#include "calibrate/readers/kernel_timing.hpp"

#include <algorithm>

#include "calibrate/readers/json_fields.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

std::int64_t kernel_dimension(const Json& record, std::string_view key) {
  field::positive(record, key);
  const int size = field::count(record, key);
  if (size == 0) refuse(std::string(key), {}, "it is not a size", "give a whole number up to two billion");
  return size;
}

Precision kernel_precision(const Json& record) {
  const std::string name = scan::lower(field::text(record, "precision"));
  if (!field::has(record, "precision")) return Precision::bf16;
  using enum Precision;
  for (const Precision precision : {fp32, tf32, bf16, fp16, fp8, fp4}) {
    if (name == precision_name(precision)) return precision;
  }
  refuse("precision", scan::excerpt(name), "it is not a known format", "use bf16, fp16, fp8, fp4, tf32 or fp32");
}

}  // namespace

Flops KernelTiming::flops() const {
  const auto real = [](std::int64_t size) { return static_cast<double>(size); };
  if (kind == Kind::gemm) return {2 * real(m) * real(n) * real(k)};
  return {(causal ? 2 : 4) * real(batch) * real(heads) * real(sequence_length) * real(sequence_length) *
          real(head_dim)};
}

bool is_kernel_timing(const Json& record) { return !field::text(record, "kernel").empty(); }

KernelTiming read_kernel_timing(const Json& record) {
  KernelTiming timing;
  timing.kernel = field::text(record, "kernel");
  timing.device = field::text(record, "device");
  timing.precision = kernel_precision(record);
  timing.run_for = {std::max(0.0, field::number(record, "run_for_s").value_or(0))};
  if (timing.kernel == "gemm") {
    timing.m = kernel_dimension(record, "m");
    timing.n = kernel_dimension(record, "n");
    timing.k = kernel_dimension(record, "k");
    timing.time = {field::positive(record, "seconds")};
  } else if (timing.kernel.ends_with("attention")) {
    timing.kind = KernelTiming::Kind::attention;
    timing.backend = field::text(record, "backend");
    timing.causal = timing.kernel.starts_with("causal");
    timing.batch = kernel_dimension(record, "batch");
    timing.heads = kernel_dimension(record, "heads");
    timing.sequence_length = kernel_dimension(record, "seq_len");
    timing.head_dim = kernel_dimension(record, "head_dim");
    timing.time = {field::positive(record, "forward_s")};
    if (field::has(record, "backward_s")) timing.backward_time = {field::positive(record, "backward_s")};
  } else if (field::has(record, "bytes_moved")) {
    timing.kind = KernelTiming::Kind::streaming;
    timing.bytes_moved = {field::positive(record, "bytes_moved")};
    timing.time = {field::positive(record, "seconds")};
  } else {
    refuse("kernel", scan::excerpt(timing.kernel), "it is not a known kernel",
           "use gemm or causal_attention, or state bytes_moved");
  }
  return timing;
}

}  // namespace rackcast
