// The nodes of sinfo's table, in which a node comes up once for each of its partitions.

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/import/clusters/node_list.hpp"
#include "scenarios/import/clusters/sinfo_table.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr const char* without_widths = R"(sinfo -N -o "%N|%G|%f|%T" cuts nothing)";

// From "12", or from the total of "3/8/1/12".
int counted_nodes(std::string_view cell) {
  const auto count = scan::integer(cell.substr(cell.rfind('/') + 1));
  if (!count || *count < 0 || *count > static_cast<std::int64_t>(most_listed_hosts)) {
    refuse("NODES", scan::excerpt(cell), "it is not a count of up to a million nodes", "give sinfo's output unchanged");
  }
  return static_cast<int>(*count);
}

class SinfoReader {
 public:
  explicit SinfoReader(const SinfoTable& table) : table_(table) {}

  void read(const SinfoTable::Row& row, const std::string& place) {
    NodeList::Set set{.place = place,
                      .features = row.features == "(null)" ? "" : row.features,
                      .unavailable = is_unavailable_state(row.state)};
    if (!row.partition.empty()) builder_.list().partitions.insert(row.partition.substr(0, row.partition.find('*')));
    if (table_.has_nodes) set.nodes = counted_nodes(row.nodes);
    if (table_.has_nodes ? set.nodes == 0 : table_.has_names && row.names.empty()) return;
    if (table_.has_names) read_names(row, set);
    if (table_.has_gres) {
      set.gpus = read_gres(row.gres, true);
      if (!set.gpus && cut_line_ == 0) cut_line_ = row.line;
      if (row.gres_fills_column && !row.gres.ends_with(')') && full_line_ == 0) full_line_ = row.line;
    }
    nameless_ = nameless_ || set.names.empty();
    builder_.add(std::move(set));
  }

  NodeList finish() {
    std::vector<std::string>& warnings = builder_.list().warnings = table_.warnings;
    if (cut_line_ > 0) {
      warnings.push_back(fmt::format("the GRES of line {} is cut off before its count, so not all GPUs are known; {}",
                                     cut_line_, without_widths));
    } else if (full_line_ > 0) {
      warnings.push_back(fmt::format("the GRES of line {} fills its column, so some GPUs may be cut off; {}",
                                     full_line_, without_widths));
    }
    if (full_names_line_ > 0) {
      warnings.push_back(fmt::format("the name on line {} fills its column, so nodes cut to one name count once; {}",
                                     full_names_line_, without_widths));
    }
    if (!table_.has_gres) warnings.emplace_back(R"(it has no GRES column, so it tells of no GPU; add -o "%N %G")");
    if (nameless_ && builder_.list().nodes() && builder_.list().partitions.size() > 1) {
      warnings.push_back(fmt::format(
          "it does not name every node in full, so one that is in two partitions counts twice; {}", without_widths));
    }
    return builder_.finish();
  }

 private:
  // A list that was cut to its column's width gives way to the count beside it.
  void read_names(const SinfoTable::Row& row, NodeList::Set& set) {
    const bool open = std::ranges::count(row.names, '[') > std::ranges::count(row.names, ']');
    if (open && !table_.has_nodes) {
      refuse("NODELIST", scan::excerpt(row.names), "it is cut off at its column's width", without_widths);
    }
    if (row.names_fill_column && full_names_line_ == 0) full_names_line_ = row.line;
    if (!open) set.names = builder_.expand(row.names);
    if (table_.has_nodes && std::ssize(set.names) < set.nodes) set.names.clear();
  }

  const SinfoTable& table_;
  NodeListBuilder builder_{NodeList::sinfo};
  int cut_line_ = 0, full_line_ = 0, full_names_line_ = 0;
  bool nameless_ = false;
};

}  // namespace

std::optional<NodeList> read_sinfo(std::string_view text, const std::string& file) {
  const std::optional<SinfoTable> table = read_sinfo_table(text, file);
  if (!table) return std::nullopt;
  SinfoReader reader(*table);
  for (const SinfoTable::Row& row : table->rows) {
    const std::string place = fmt::format("{}:{}", file, row.line);
    try {
      reader.read(row, place);
    } catch (const InputError& error) {
      throw error.in_file(place);
    }
  }
  NodeList list = reader.finish();
  if (list.sets.empty()) throw InputError({file, {}, {}, "sinfo lists no node in it", "run sinfo --all"});
  return list;
}

}  // namespace rackcast
