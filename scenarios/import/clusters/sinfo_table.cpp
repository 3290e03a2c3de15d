#include "scenarios/import/clusters/sinfo_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_title_lines = 8;
constexpr std::size_t most_sinfo_columns = 256;
constexpr std::size_t no_column = std::string::npos;
constexpr const char* sinfo_remedy = R"(run sinfo -N -o "%N|%G|%f|%T")";

constexpr auto sinfo_headings = std::to_array<std::string_view>(
    {"active_features", "allocmem",    "allocnodes",   "avail",           "avail_features",
     "cluster",         "comment",     "cores",        "cpu_load",        "cpus",
     "defaulttime",     "extra",       "features",     "free_mem",        "gres",
     "gres_used",       "groups",      "hostnames",    "job_size",        "max_cpus_per_node",
     "memory",          "node_addr",   "nodelist",     "nodes",           "oversubscribe",
     "partition",       "port",        "preempt_mode", "prio_job_factor", "prio_tier",
     "reason",          "reservation", "root",         "s:c:t",           "share",
     "sockets",         "state",       "threads",      "timelimit",       "timestamp",
     "tmp_disk",        "user",        "version",      "weight"});

using SinfoCells = std::vector<std::string>;

struct SinfoLine {
  int number = 0;
  std::string_view text;
};

struct SinfoLayout {
  char separator = ' ';
  std::size_t columns = 0;
  std::size_t names = no_column, nodes = no_column, gres = no_column, features = no_column, state = no_column,
              partition = no_column;
  std::size_t elastic = no_column;  // takes the cells that a row has too many, since it may hold the separator
  std::vector<std::size_t> starts;  // of the headings in their line, where spaces part them
  std::size_t header_width = 0;
};

bool looks_like_gres(std::string_view cell) {
  const std::size_t colon = cell.find(':');
  return colon != std::string_view::npos && scan::is_letter(cell[0]) && is_host_name(cell.substr(0, colon));
}

bool names_gpus(std::string_view cell) {
  return looks_like_gres(cell) && scan::contains("," + scan::lower(cell), ",gpu:");
}

// Brackets, parentheses and quotes hold their commas.
SinfoCells split_sinfo_line(std::string_view line, char separator) {
  SinfoCells cells;
  if (separator == ' ') {
    for (const std::string_view word : scan::words(line)) cells.emplace_back(word);
    return cells;
  }
  cells.emplace_back();
  bool nested = false, quoted = false;
  for (const char c : line) {
    nested = separator == ',' && (c == '[' || c == '(' || (nested && c != ']' && c != ')'));
    if (c == '"' && (quoted || scan::trim(cells.back()).empty())) {
      quoted = !quoted;
    } else if (c == separator && !nested && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = std::string(scan::trim(cell));
  return cells;
}

char separator_of(std::string_view line) {
  for (const char separator : {'|', '\t', ';'}) {
    if (line.find(separator) != std::string_view::npos) return separator;
  }
  const std::string_view first = line.substr(0, line.find(','));
  return first.size() < line.size() && scan::words(first).size() == 1 && !scan::contains(first, "[") &&
                 (scan::words(line).size() == 1 || scan::contains(line, ", "))
             ? ','
             : ' ';
}

// sinfo cuts a heading to its column's width, and adds to some what they count: "NODES(A/I)".
std::string_view known_heading(std::string_view cell) {
  constexpr std::size_t shortest_cut = 4;
  const std::string name = scan::replace_all(scan::lower(scan::trim(cell.substr(0, cell.find('(')))), " ", "_");
  const auto found = std::ranges::find_if(sinfo_headings, [&](std::string_view heading) {
    return heading == name || (name.size() >= shortest_cut && heading.starts_with(name));
  });
  if (name == "node") return "nodelist";
  return found == sinfo_headings.end() ? std::string_view{} : *found;
}

std::optional<SinfoLayout> layout_of_header(std::string_view line) {
  SinfoLayout layout{separator_of(line)};
  const SinfoCells cells = split_sinfo_line(line, layout.separator);
  const std::string lowered = scan::lower(line);
  if (cells.size() > most_sinfo_columns || scan::contains(lowered, "jobid") || scan::contains(lowered, "(reason)")) {
    return std::nullopt;
  }
  std::vector<std::string_view> headings;
  for (const std::string& cell : cells) {
    const std::string_view heading = known_heading(cell);
    // Of the columns that count nodes by state, only NODES(A/I/O/T) has the total.
    const bool partial = heading == "nodes" && scan::contains(cell, "(") && !scan::lower(cell).ends_with("t)");
    headings.push_back(partial ? "counts" : cell.empty() ? "blank" : heading);
  }
  if (3 * std::ranges::count(headings, "") > std::ssize(headings)) return std::nullopt;
  const auto column = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      const auto found = std::ranges::find(headings, name);
      if (found != headings.end()) return static_cast<std::size_t>(found - headings.begin());
    }
    return no_column;
  };
  layout.columns = cells.size();
  layout.names = column({"nodelist", "hostnames", "node_addr"});
  layout.nodes = column({"nodes"});
  layout.gres = column({"gres"});
  layout.features = column({"avail_features", "features", "active_features"});
  layout.state = column({"state"});
  layout.partition = column({"partition"});
  layout.elastic = layout.separator == ',' ? column({"avail_features", "features", "active_features", "nodelist"})
                                           : column({"reason", "comment", "extra"});
  if (layout.names == no_column && layout.gres == no_column && layout.partition == no_column) return std::nullopt;
  if (layout.names == no_column && layout.gres == no_column && layout.nodes == no_column) return std::nullopt;
  if (layout.separator == ' ') {
    for (const std::string_view word : scan::words(line)) {
      layout.starts.push_back(static_cast<std::size_t>(word.data() - line.data()));
    }
    layout.header_width = line.size();
  }
  return layout;
}

// With commas between the columns too, the resources of one node arrive as several cells.
void rejoin_gres(SinfoCells& cells) {
  SinfoCells joined;
  for (std::string& cell : cells) {
    const bool used = scan::contains(cell, "IDX");
    if (!joined.empty() && looks_like_gres(joined.back()) && looks_like_gres(cell) && !used) {
      joined.back() += "," + cell;
    } else {
      joined.push_back(std::move(cell));
    }
  }
  cells = std::move(joined);
}

// Nothing where the row does not fit the header.
std::optional<SinfoCells> cells_of(std::string_view line, const SinfoLayout& layout) {
  SinfoCells cells = split_sinfo_line(line, layout.separator);
  if (layout.separator == ',' && cells.size() > layout.columns) rejoin_gres(cells);
  while (cells.size() > layout.columns && cells.back().empty()) cells.pop_back();
  if (cells.size() > layout.columns && layout.elastic != no_column) {
    const auto first = cells.begin() + static_cast<std::ptrdiff_t>(layout.elastic);
    const auto end = first + 1 + static_cast<std::ptrdiff_t>(cells.size() - layout.columns);
    for (auto cell = first + 1; cell != end; ++cell) *first += layout.separator + *cell;
    cells.erase(first + 1, end);
  }
  if (cells.size() == layout.columns) return cells;
  if (cells.size() > layout.columns) return std::nullopt;
  // A partition without nodes ends before its empty list.
  const bool no_nodes = layout.nodes < cells.size() && (cells[layout.nodes] == "0" || cells[layout.nodes] == "0/0/0/0");
  if (no_nodes) {
    cells.resize(layout.columns);
    return cells;
  }
  // Under --Format, a cell that fills its column runs into the next.
  const std::vector<std::size_t>& starts = layout.starts;
  if (starts.empty() || line.size() < starts.back()) return std::nullopt;
  cells.clear();
  for (std::size_t index = 0; index < starts.size(); ++index) {
    const std::size_t width = index + 1 < starts.size() ? starts[index + 1] - starts[index] : line.size();
    cells.emplace_back(scan::trim(line.substr(starts[index], width)));
    if (scan::words(cells.back()).size() > 1 && index != layout.elastic) return std::nullopt;
  }
  return cells;
}

// Zero where the header does not show the column's width.
std::size_t column_width(const SinfoLayout& layout, std::size_t column, std::size_t narrowest) {
  if (column >= layout.starts.size()) return 0;
  const bool last = column + 1 == layout.starts.size();
  const std::size_t width = (last ? layout.header_width : layout.starts[column + 1]) - layout.starts[column];
  return width < narrowest ? 0 : width;
}

SinfoTable::Row row_of(const SinfoCells& cells, const SinfoLayout& layout, int line) {
  const auto cell = [&](std::size_t column) { return column < cells.size() ? cells[column] : std::string(); };
  SinfoTable::Row row{line,
                      cell(layout.names),
                      cell(layout.nodes),
                      cell(layout.gres),
                      cell(layout.features),
                      cell(layout.state),
                      cell(layout.partition)};
  const std::size_t width = column_width(layout, layout.gres, 8);
  row.gres_fills_column = width > 0 && row.gres.size() + 1 >= width && row.gres.size() <= width;
  // sinfo -N fits this column to the longest name, so only one that leaves no space at all is suspect.
  row.names_fill_column = !row.names.empty() && row.names.size() == column_width(layout, layout.names, 12);
  return row;
}

SinfoTable table_for(const SinfoLayout& layout) {
  return {layout.names != no_column, layout.nodes != no_column, layout.gres != no_column};
}

SinfoTable read_below_header(const std::vector<SinfoLine>& lines, std::size_t header, const SinfoLayout& layout,
                             const std::string& file) {
  SinfoTable table = table_for(layout);
  for (std::size_t index = header + 1; index < lines.size(); ++index) {
    const auto& [number, text] = lines[index];
    // Under --clusters the header may come again, after each cluster's name.
    if (text.starts_with("CLUSTER: ") || text == lines[header].text) continue;
    if (const std::optional<SinfoCells> cells = cells_of(text, layout)) {
      table.rows.push_back(row_of(*cells, layout, number));
    } else if (index + 1 == lines.size() && !table.rows.empty()) {
      table.warnings.push_back(
          fmt::format("line {} is cut short or is no row of the table, so it is left out", number));
    } else {
      throw InputError({fmt::format("{}:{}", file, number),
                        {},
                        scan::excerpt(text),
                        fmt::format("it does not have the header's {}",
                                    so_many(static_cast<std::int64_t>(layout.columns), "column")),
                        sinfo_remedy});
    }
  }
  return table;
}

// Without a header, the columns are told by what they hold.
class ColumnGuesser {
 public:
  explicit ColumnGuesser(const std::vector<SinfoCells>& rows) : rows_(rows) {
    columns_ = std::ranges::min(rows, {}, &SinfoCells::size).size();
  }

  // sinfo's own: partition, availability, time limit, nodes, state and list.
  bool is_default_format() const {
    return columns_ >= 5 && std::ranges::all_of(rows_, [](const SinfoCells& row) {
             return row.size() <= 6 && scan::integer(row[3]) &&
                    (row[1] == "up" || row[1] == "down" || row[1] == "drain" || row[1] == "inact");
           });
  }

  std::size_t gres() const {
    return first([&](std::size_t at) {
      return some(at, names_gpus) &&
             all(at, [](std::string_view cell) { return looks_like_gres(cell) || cell == "(null)"; });
    });
  }

  std::size_t state() const {
    return first([&](std::size_t at) { return all(at, is_state); });
  }

  bool has_numbers() const {
    return first([&](std::size_t at) {
             return all(at, [](std::string_view cell) { return scan::integer(cell).has_value(); });
           }) != no_column;
  }

  // A column with ranges, else one with numbered names. The default partition has a star, and so is never taken.
  std::size_t names() const {
    const std::size_t states = state();
    const auto hosts = [&](std::size_t at) {
      return at != states && all(at, [](std::string_view cell) {
               return !cell.empty() && cell.find_first_of("*:(/=") == std::string_view::npos && !scan::number(cell);
             });
    };
    const auto ranged = [](std::string_view cell) { return scan::contains(cell, "["); };
    const auto numbered = [](std::string_view cell) { return std::ranges::any_of(cell, scan::is_digit); };
    std::size_t found = first([&](std::size_t at) { return hosts(at) && some(at, ranged); });
    if (found == no_column) found = first([&](std::size_t at) { return hosts(at) && all(at, numbered); });
    return found == no_column && columns_ > 0 && hosts(0) && !has_numbers() ? 0 : found;
  }

 private:
  static bool is_state(std::string_view cell) {
    constexpr auto starts =
        std::to_array<std::string_view>({"alloc", "comp", "down", "drain", "drng", "fail", "fut", "idle", "inval",
                                         "maint", "mix", "plan", "plnd", "pow", "reboot", "res", "unk"});
    return std::ranges::none_of(cell, scan::is_digit) &&
           std::ranges::any_of(starts, [&](std::string_view start) { return cell.starts_with(start); });
  }
  template <class Test>
  bool all(std::size_t at, Test test) const {
    return std::ranges::all_of(rows_, [&](const SinfoCells& row) { return test(row[at]); });
  }
  template <class Test>
  bool some(std::size_t at, Test test) const {
    return std::ranges::any_of(rows_, [&](const SinfoCells& row) { return test(row[at]); });
  }
  template <class Test>
  std::size_t first(Test test) const {
    for (std::size_t at = 0; at < std::min(columns_, most_sinfo_columns); ++at) {
      if (test(at)) return at;
    }
    return no_column;
  }

  const std::vector<SinfoCells>& rows_;
  std::size_t columns_ = 0;
};

std::optional<SinfoTable> read_without_header(std::vector<SinfoLine> lines, const std::string& file) {
  // Titles above the rows and a prompt below them name no resource.
  const auto is_row = [](const SinfoLine& line) {
    return scan::contains(line.text, "gpu:") || scan::contains(line.text, "(null)") ||
           scan::contains(line.text, " up ");
  };
  const auto first_row = std::ranges::find_if(lines, is_row);
  if (first_row == lines.end() || first_row - lines.begin() > std::ptrdiff_t{most_title_lines}) return std::nullopt;
  const char separator = separator_of(first_row->text);
  const auto split = [&](const SinfoLine& line) {
    SinfoCells cells = split_sinfo_line(line.text, separator);
    if (separator == ',') rejoin_gres(cells);
    return cells;
  };
  const auto is_stray = [&](const SinfoLine& line) {
    return !is_row(line) && std::ranges::none_of(split(line), looks_like_gres) && !scan::contains(line.text, " down ");
  };
  const int last_line = is_stray(lines.back()) ? lines.back().number : 0;
  if (last_line > 0) lines.pop_back();
  lines.erase(lines.begin(), std::ranges::find_if_not(lines, is_stray));
  std::vector<SinfoCells> rows(lines.size());
  std::ranges::transform(lines, rows.begin(), split);

  const ColumnGuesser guess(rows);
  const bool usual = guess.is_default_format();
  const SinfoLayout layout = usual ? SinfoLayout{.names = 5, .nodes = 3, .state = 4, .partition = 0}
                                   : SinfoLayout{.names = guess.names(), .gres = guess.gres(), .state = guess.state()};
  if (!usual && layout.gres == no_column) return std::nullopt;
  if (layout.names == no_column) {
    throw InputError(
        {file, {}, {}, "it looks like sinfo's output, but has no header and no column of node names", sinfo_remedy});
  }
  SinfoTable table = table_for(layout);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    table.rows.push_back(row_of(rows[index], layout, lines[index].number));
  }
  if (!usual && guess.has_numbers()) {
    table.warnings.push_back(
        fmt::format("it has no header, so column {} is taken for the nodes' names", layout.names + 1));
  }
  if (last_line > 0) {
    table.warnings.push_back(
        fmt::format("line {} is cut short or is no row of the table, so it is left out", last_line));
  }
  return table;
}

}  // namespace

std::optional<SinfoTable> read_sinfo_table(std::string_view text, const std::string& file) {
  constexpr std::size_t most_rows = most_listed_hosts;
  std::vector<SinfoLine> lines;
  for (int number = 1; !text.empty() && lines.size() <= most_rows; ++number) {
    const std::string_view line = scan::take_until(text, '\n');
    const bool ruled = line.find_first_not_of(" \t\r-=+|,;") == std::string_view::npos;
    if (!ruled && !line.starts_with('#') && !line.starts_with("```")) lines.push_back({number, line});
  }
  if (lines.size() > most_rows) return std::nullopt;
  for (std::size_t index = 0; index < std::min(lines.size(), most_title_lines); ++index) {
    if (const auto layout = layout_of_header(lines[index].text)) return read_below_header(lines, index, *layout, file);
  }
  return read_without_header(std::move(lines), file);
}

}  // namespace rackcast
