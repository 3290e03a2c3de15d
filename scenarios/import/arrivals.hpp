#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/serving/job.hpp"

namespace rackcast {

constexpr int most_request_tokens = 1 << 24;

// What a bare number in a trace's column of times counts. `days` are a spreadsheet's dates.
enum class StampUnit : std::uint8_t { s, ms, us, ns, days };
const std::vector<std::string_view>& stamp_unit_names();

// What a scenario states, where the file cannot tell.
struct TraceReading {
  std::optional<StampUnit> time_unit{};
  int block_tokens = 0;  // 0: what the counts of blocks imply
};

struct RequestTrace {
  std::vector<Arrival> arrivals;  // every row, in order of time and counted from the first; lengths may be 0
  int block_tokens = 0;           // 0 where it names no blocks
  std::vector<std::string> warnings;
};

// A table of requests, as CSV, JSON lines or a JSON list: when each arrived, its two lengths, and perhaps the hashes of
// its prompt's blocks. Throws InputError.
RequestTrace read_request_trace(std::string_view text, const std::string& file, const TraceReading& reading = {});
// Whether the text names the columns of one.
bool is_request_trace(std::string_view text);

// What a server would be asked: a row with no tokens is dropped, and one with no output has its prompt read.
std::vector<Arrival> served_arrivals(std::vector<Arrival> rows);

struct RequestTotals {
  double mean_input = 0, mean_output = 0;
  int longest_input = 0, longest_output = 0;
  int without_output = 0;
  double repeated_share = 0;  // of the prompts' tokens, those in blocks that an earlier request had
};

RequestTotals totals_of(const RequestTrace& trace);

}  // namespace rackcast
