#include "host/pattern.hpp"

#include <array>

namespace rackcast::kit {
namespace {

// With 65,536 ranks, the largest sum is 65,536 × (63 + 4 × 31), under 2^24.
int weight_of_rank(int rank) { return rank % 61 + 1; }

}  // namespace

const char* name_of(Operation operation) {
  constexpr std::array names = {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "send_recv"};
  return names.at(static_cast<size_t>(operation));
}

size_t buffer_floats(Operation operation, size_t bytes, int ranks) {
  const bool divided = operation == Operation::all_gather || operation == Operation::reduce_scatter ||
                       operation == Operation::all_to_all;
  const size_t unit = divided ? size_t{16} * ranks : sizeof(float);
  return bytes / unit * unit / sizeof(float);
}

Pattern input_of(int rank, size_t floats) { return {.count = floats, .weight = weight_of_rank(rank)}; }

std::vector<Pattern> expected_output(Operation operation, int rank, int ranks, size_t floats) {
  const size_t share = floats / ranks;
  int all_weights = 0;
  for (int each = 0; each < ranks; ++each) all_weights += weight_of_rank(each);

  std::vector<Pattern> runs;
  switch (operation) {
    case Operation::all_reduce:
      return {{.count = floats, .terms = ranks, .weight = all_weights}};
    case Operation::reduce_scatter:
      return {{.count = share, .first_index = rank * share, .terms = ranks, .weight = all_weights}};
    case Operation::broadcast:
      return {input_of(0, floats)};
    case Operation::send_recv:
      return {input_of((rank + ranks - 1) % ranks, floats)};
    case Operation::all_gather:
    case Operation::all_to_all:
      for (int source = 0; source < ranks; ++source) {
        runs.push_back({.offset = source * share,
                        .count = share,
                        .first_index = operation == Operation::all_to_all ? rank * share : 0,
                        .weight = weight_of_rank(source)});
      }
  }
  return runs;
}

}  // namespace rackcast::kit
