#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast::kit {

struct Address {
  std::string host;
  int port = 0;
};

/// The command line; `usage()` says what each member means.
struct Options {
  std::string output = "rackcast-measure.json";
  std::vector<std::string> only;
  bool quick = false;
  double noise = 0.005;
  size_t max_bytes = size_t{1} << 30;
  double soak_s = 0;
  std::string storage;
  std::optional<int> ranks;
  std::optional<Address> rendezvous;
  std::string rendezvous_file;
  double timeout_s = 120;
  std::string node_name;
  bool help = false;
  bool version = false;

  bool wants(std::string_view part) const;
};

inline constexpr int most_ranks = 65536;

/// Throws UsageError.
Options parse_options(const std::vector<std::string>& arguments);

const char* usage();

}  // namespace rackcast::kit
