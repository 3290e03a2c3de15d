#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "calibrate/readers/kernel_timing.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

// The calls of one NCCL operation at one size in one size of group. A kernel's time includes its wait for the slowest
// rank, so the fastest call is the nearest to the network's own time.
struct TracedCollective {
  std::string operation;  // as a scenario names it, where it has a name there
  Bytes size;             // the whole buffer; zero where it was not recorded
  int ranks = 0;          // zero where it was not recorded
  int calls = 0;
  Seconds fastest, median, total;
};

// The calls of one matrix product.
struct TracedProduct {
  KernelTiming timing;  // the median call, with all its `batch` products
  std::int64_t batch = 1;
  int calls = 0;
};

struct KernelClassTime {
  std::string name;  // "matrix_products", "attention", "communication", "norms", "optimizer", "copies" or "other"
  int kernels = 0;
  Seconds time;
};

// One rank's trace from the PyTorch profiler. Sums are over the whole trace, on its busiest GPU.
struct ProfilerTrace {
  std::string gpu;
  int ranks = 0;  // zero where it was not recorded
  int steps = 0;  // marked by the profiler; without marks, the whole trace stands for one step
  Seconds step_time;
  Seconds span;                          // from the first kernel's start to the last one's end
  Seconds idle;                          // within the span, with no kernel running
  Seconds exposed_communication;         // with only NCCL's kernels running
  std::vector<KernelClassTime> classes;  // longest first, as are the next two
  std::vector<TracedCollective> collectives;
  std::vector<TracedProduct> products;  // only with record_shapes=True
  std::vector<std::string> warnings;
};

bool is_profiler_trace(std::string_view text);
ProfilerTrace read_profiler_trace(std::string_view text, const std::string& file);

}  // namespace rackcast
