#include <array>

#include "models/collectives/collective.hpp"

namespace rackcast {

std::string_view operation_name(Operation operation) {
  static constexpr std::array names{"all_reduce", "all_gather", "reduce_scatter", "all_to_all",
                                    "broadcast",  "send_recv",  "permutation"};
  return names.at(static_cast<std::size_t>(operation));
}

std::string_view algorithm_name(Algorithm algorithm) {
  static constexpr std::array names{"ring", "tree", "nvls", "nvls_tree", "collnet", "pat", "direct"};
  return names.at(static_cast<std::size_t>(algorithm));
}

std::string_view protocol_name(Protocol protocol) {
  static constexpr std::array names{"ll", "ll128", "simple"};
  return names.at(static_cast<std::size_t>(protocol));
}

double bus_factor(Operation operation, int ranks) {
  const double others = (ranks - 1.0) / ranks;
  switch (operation) {
    case Operation::all_reduce:
      return 2 * others;
    case Operation::all_gather:
    case Operation::reduce_scatter:
    case Operation::all_to_all:
      return others;
    default:
      return 1;
  }
}

}  // namespace rackcast
