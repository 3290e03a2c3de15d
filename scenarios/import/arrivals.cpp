#include "scenarios/import/arrivals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "scenarios/import/json_table.hpp"
#include "scenarios/import/timestamps.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/units.hpp"
#include "sim/arithmetic.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

enum ArrivalColumn : std::size_t { time_column, input_column, output_column, blocks_column };

// As seconds since 1970 this is the year 5138, so a larger stamp is in a finer unit.
constexpr double latest_arrival_stamp = 1e11;
constexpr std::array<double, 5> seconds_of_stamp_unit{1, 1e-3, 1e-6, 1e-9, 86'400};
constexpr int mooncake_block_tokens = 512;
constexpr const char* state_the_time_unit =
    R"(set workload.load.time_unit to "s" or "ms", or end the column's name in _s or _ms)";

const std::vector<CsvColumn>& arrival_columns() {
  static const std::vector<CsvColumn> columns{
      {{"arrival_s", "arrival", "arrival_time", "arrival_time_s", "arrived_at", "at", "time", "time_s", "timestamp",
        "timestamp_s", "arrival_ms", "arrival_time_ms", "time_ms", "timestamp_ms"}},
      {{"input_tokens", "input", "input_length", "prompt_tokens", "context_tokens", "request_tokens",
        "num_prefill_tokens"}},
      {{"output_tokens", "output", "output_length", "completion_tokens", "generated_tokens", "response_tokens",
        "num_decode_tokens"}},
      {{"hash_ids", "block_hashes", "block_hash_ids"}, false}};
  return columns;
}

CsvTable read_arrival_table(std::string_view text, const std::string& file) {
  return starts_like_json_table(text) ? read_json_table(text, file, arrival_columns())
                                      : read_csv(text, file, arrival_columns());
}

int read_request_length(const CsvTable& table, const CsvRow& row, std::size_t column, int least) {
  const double tokens = csv_number(table, row, column).value_or(0);
  if (tokens < least || tokens > most_request_tokens || tokens != std::floor(tokens)) {
    refuse_cell(table, row, column, fmt::format("it is not a whole number from {} to {}", least, most_request_tokens),
                "give the request's length in tokens, or delete the row");
  }
  return static_cast<int>(tokens);
}

// Some traces hash each block alone, and some with all that precedes it. Numbering each hash with the block before it
// makes both kinds name prefixes.
void read_prompt_blocks(const CsvTable& table, std::vector<Arrival>& arrivals) {
  constexpr std::string_view between = " ,;|[]'\"";
  std::map<std::pair<std::int64_t, std::string_view>, std::uint32_t> numbers;
  for (std::size_t index = 0; index < arrivals.size(); ++index) {
    const std::string_view cell = table.rows[index].cells[blocks_column];
    std::int64_t before = -1;
    for (std::size_t start = cell.find_first_not_of(between); start != std::string_view::npos;) {
      const std::size_t end = cell.find_first_of(between, start);
      const auto fresh = static_cast<std::uint32_t>(numbers.size());
      const std::uint32_t number = numbers.try_emplace({before, cell.substr(start, end - start)}, fresh).first->second;
      arrivals[index].blocks.push_back(number);
      before = number;
      start = cell.find_first_not_of(between, end);
    }
  }
}

// The power of two that gives every prompt its count of blocks, whether or not a last, partial block is named.
int settle_block_tokens(const CsvTable& table, const std::vector<Arrival>& arrivals, int stated) {
  if (std::ranges::all_of(arrivals, [](const Arrival& arrival) { return arrival.blocks.empty(); })) return 0;
  if (stated > 0) {
    const auto over = std::ranges::find_if(arrivals, [&](const Arrival& arrival) {
      return std::ssize(arrival.blocks) > divide_up(arrival.input_tokens, stated);
    });
    if (over == arrivals.end()) return stated;
    refuse_cell(table, table.rows[over - arrivals.begin()], blocks_column,
                fmt::format("a prompt of {} tokens has fewer blocks of {}", over->input_tokens, stated),
                "correct workload.load.block_tokens, or leave it out");
  }
  for (const bool names_partial : {true, false}) {
    for (int size = 1; size <= most_request_tokens; size *= 2) {
      const auto agrees = [&](const Arrival& arrival) {
        const int count = names_partial ? divide_up(arrival.input_tokens, size) : arrival.input_tokens / size;
        return arrival.blocks.empty() || std::ssize(arrival.blocks) == count;
      };
      if (std::ranges::all_of(arrivals, agrees)) return size;
    }
  }
  throw InputError({table.file, scan::excerpt(table.headings[blocks_column]), "",
                    "no usual size of block matches the number of hashes of every prompt",
                    "state the tokens of a block as workload.load.block_tokens"});
}

// The column of times: those that have a unit of their own in seconds, and the bare numbers as they stand.
struct ArrivalStamps {
  std::vector<double> values;
  std::vector<bool> bare;
  double first = 1e300, last = 0, count = 0;  // of the bare ones
  bool whole = true;
  bool whole_minutes = true;  // of the dates
};

ArrivalStamps read_arrival_stamps(const CsvTable& table) {
  const char* forms = "write seconds, like 1.25, or a date and time, like 2024-05-10 09:30:01.25";
  const std::vector<std::optional<Seconds>> dates = csv_timestamps(table, time_column);
  ArrivalStamps stamps;
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    const CsvRow& row = table.rows[index];
    const std::string& cell = row.cells[time_column];
    const std::optional<Seconds>& date = dates[index];
    const bool has_unit = cell.ends_with('s') || cell.ends_with("min");
    double value = 0;
    if (cell.empty()) refuse_cell(table, row, time_column, "it is empty", forms);
    if (date) {
      value = date->value;
    } else if (scan::contains(cell, ":")) {
      refuse_cell(table, row, time_column, "it is not a whole date and time",
                  std::string(forms) + "; in a spreadsheet, format the column as yyyy-mm-dd hh:mm:ss.000");
    } else if (has_unit) {
      try {
        value = parse_quantity(cell, Unit::seconds);
      } catch (const InputError& error) {
        refuse_cell(table, row, time_column, error.fault().problem, forms);
      }
    } else {
      value = csv_number(table, row, time_column).value_or(0);
      stamps.first = std::min(stamps.first, value);
      stamps.last = std::max(stamps.last, value);
      stamps.whole = stamps.whole && value == std::floor(value);
      ++stamps.count;
    }
    if (value < 0) refuse_cell(table, row, time_column, "it is negative", "count from the first request");
    stamps.values.push_back(value);
    stamps.bare.push_back(!date && !has_unit);
    stamps.whole_minutes = stamps.whole_minutes && date && std::fmod(value, 60) == 0;
  }
  return stamps;
}

// Bare numbers are seconds, unless the heading or a published layout says otherwise. Where they may well be something
// else, the user is asked: by a refusal if seconds would make it a very thin load, and otherwise by a warning.
StampUnit settle_stamp_unit(const CsvTable& table, const ArrivalStamps& stamps, RequestTrace& trace) {
  constexpr double since_1970 = 1e9, least_span_of_ms = 1'000, least_gap_of_ms = 5, thin_gap = 100;
  const std::string heading = csv_heading_key(table.headings[time_column]);
  const std::string input = csv_heading_key(table.headings[input_column]);
  if (heading.ends_with("ms")) return StampUnit::ms;
  if (heading.ends_with('s') || stamps.count == 0) return StampUnit::s;
  if (heading == "timestamp" && stamps.whole && input == "inputlength" && trace.block_tokens == mooncake_block_tokens) {
    trace.warnings.push_back(
        fmt::format("{} has the layout of Mooncake's traces, so its timestamps are read as milliseconds; if they are "
                    "not, set workload.load.time_unit",
                    table.file));
    return StampUnit::ms;
  }
  const auto latest = std::ranges::find(stamps.values, stamps.last) - stamps.values.begin();
  if (!scan::contains(table.headings[time_column], "_") && may_be_serial_dates(stamps.first, stamps.last)) {
    refuse_cell(table, table.rows[latest], time_column, "it may be a spreadsheet's date, counted in days",
                R"(write the dates out, or set workload.load.time_unit to "days" or "s")");
  }
  const double span = stamps.last - stamps.first;
  // BurstGPT's traces count whole seconds.
  const bool burst_gpt = heading == "timestamp" && input == "requesttokens";
  if (burst_gpt || stamps.last > since_1970 || span < least_span_of_ms) return StampUnit::s;
  const double gap = span / (stamps.count - 1);
  const std::string question =
      fmt::format("are the times seconds or milliseconds? The {} requests would span {:.0f} s or {:.3f} s",
                  table.rows.size(), span, span / 1000);
  if (heading == "timestamp" && stamps.whole && gap >= thin_gap) {
    refuse_cell(table, table.rows[latest], time_column, question, state_the_time_unit);
  }
  if (stamps.whole || gap >= least_gap_of_ms) {
    trace.warnings.push_back(
        fmt::format("{}: {}. They are read as seconds; to settle it, {}", table.file, question, state_the_time_unit));
  }
  return StampUnit::s;
}

void read_arrival_times(const CsvTable& table, std::optional<StampUnit> stated, RequestTrace& trace) {
  const ArrivalStamps stamps = read_arrival_stamps(table);
  const StampUnit unit = stated ? *stated : settle_stamp_unit(table, stamps, trace);
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    const double scale = stamps.bare[index] ? seconds_of_stamp_unit.at(static_cast<std::size_t>(unit)) : 1;
    trace.arrivals[index].at = {stamps.values[index] * scale};
    if (trace.arrivals[index].at.value <= latest_arrival_stamp) continue;
    refuse_cell(table, table.rows[index], time_column,
                unit == StampUnit::s ? "it is too large to be seconds: is it milliseconds?" : "it is too large",
                R"(set workload.load.time_unit to "ms", "us" or "ns", or name a column of milliseconds arrival_ms)");
  }
  if (stamps.whole_minutes && table.rows.size() > 2) {
    trace.warnings.push_back(fmt::format(
        "the times in {} have no seconds, so each minute's requests arrive at once; a spreadsheet keeps the seconds "
        "only if the column's format shows them",
        table.file));
  }
}

}  // namespace

const std::vector<std::string_view>& stamp_unit_names() {
  static const std::vector<std::string_view> names{"s", "ms", "us", "ns", "days"};
  return names;
}

RequestTrace read_request_trace(std::string_view text, const std::string& file, const TraceReading& reading) {
  const CsvTable table = read_arrival_table(text, file);
  if (table.rows.empty()) throw InputError({file, "", "", "it has a header and no requests", "add a row for each"});
  RequestTrace trace;
  std::vector<Arrival>& arrivals = trace.arrivals;
  std::size_t empty = 0, unanswered = 0;
  for (const CsvRow& row : table.rows) {
    const int output = read_request_length(table, row, output_column, 0);
    const int input = read_request_length(table, row, input_column, output > 0 ? 1 : 0);
    arrivals.push_back({.input_tokens = input, .output_tokens = output});
    if (output == 0) ++(input == 0 ? empty : unanswered);
  }
  if (empty == arrivals.size()) throw InputError({file, "", "", "no request has any tokens", "give their lengths"});
  read_prompt_blocks(table, arrivals);
  trace.block_tokens = settle_block_tokens(table, arrivals, reading.block_tokens);
  read_arrival_times(table, reading.time_unit, trace);
  std::ranges::stable_sort(arrivals, {}, &Arrival::at);
  const Seconds first = arrivals.front().at;
  for (Arrival& arrival : arrivals) arrival.at -= first;

  const auto note_rows = [&](std::size_t count, std::string_view what) {
    if (count == 0) return;
    trace.warnings.push_back(
        fmt::format("in {}, {} of the {} rows {} {}", file, count, arrivals.size(), count == 1 ? "has" : "have", what));
  };
  note_rows(empty, "no tokens at all; such a row is not served");
  note_rows(unanswered, "no output; such a request has its prompt read, and ends with its first token");
  return trace;
}

bool is_request_trace(std::string_view text) {
  constexpr std::size_t head_size = 1 << 16;
  std::string_view head = text.substr(0, head_size);
  if (starts_like_json_table(head)) {
    head.remove_prefix(head.find('{'));
    const std::string keys = scan::replace_all(scan::lower(scan::take_until(head, '}')), "_", "");
    return std::ranges::all_of(arrival_columns(),
                               [&](const CsvColumn& column) {
                                 const auto named = [&](const std::string& name) {
                                   return scan::contains(keys, '"' + csv_heading_key(name) + '"');
                                 };
                                 return !column.required || std::ranges::any_of(column.names, named);
                               }) &&
           keys.find('{', 1) == std::string::npos;
  }
  try {
    read_csv(head, "", arrival_columns());
  } catch (const InputError& error) {
    return !error.fault().key.empty();  // a fault of one row, below a header that was found
  }
  return true;
}

std::vector<Arrival> served_arrivals(std::vector<Arrival> rows) {
  std::erase_if(rows, [](const Arrival& row) { return row.input_tokens == 0; });
  for (Arrival& row : rows) row.output_tokens = std::max(1, row.output_tokens);
  return rows;
}

RequestTotals totals_of(const RequestTrace& trace) {
  RequestTotals totals;
  std::vector<bool> seen;
  double input = 0, output = 0, repeated = 0;
  for (const Arrival& arrival : trace.arrivals) {
    input += arrival.input_tokens;
    output += arrival.output_tokens;
    totals.longest_input = std::max(totals.longest_input, arrival.input_tokens);
    totals.longest_output = std::max(totals.longest_output, arrival.output_tokens);
    totals.without_output += arrival.output_tokens == 0 ? 1 : 0;
    double known = 0;
    for (const std::size_t block : arrival.blocks) {
      if (seen.size() <= block) seen.resize(block + 1);
      known += seen[block] ? trace.block_tokens : 0;
      seen[block] = true;
    }
    repeated += std::min<double>(known, arrival.input_tokens);
  }
  totals.mean_input = input / static_cast<double>(trace.arrivals.size());
  totals.mean_output = output / static_cast<double>(trace.arrivals.size());
  totals.repeated_share = repeated / input;
  return totals;
}

}  // namespace rackcast
