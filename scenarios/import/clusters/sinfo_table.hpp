#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast {

// The cells of sinfo's output that Rackcast reads, whatever the format that was asked for.
struct SinfoTable {
  struct Row {
    int line = 0;
    std::string names, nodes, gres, features, state, partition;
    bool gres_fills_column = false, names_fill_column = false;  // so sinfo may have cut them
  };
  bool has_names = false, has_nodes = false, has_gres = false;
  std::vector<Row> rows;
  std::vector<std::string> warnings;
};

// Nothing where the text is not sinfo's.
std::optional<SinfoTable> read_sinfo_table(std::string_view text, const std::string& file);

}  // namespace rackcast
