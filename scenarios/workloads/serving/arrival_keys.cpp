#include "scenarios/workloads/serving/arrival_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/arithmetic.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_inline_arrivals = 1'000;
constexpr Bytes largest_arrivals_file = mebibytes(256);
constexpr Range arrival_tokens{1, most_request_tokens};

void declare_arrival(Keys& keys, Arrival& arrival, int block_tokens) {
  keys.quantity({"at", "When it arrives", required}, arrival.at, {0, 1e11});
  keys.count({"input_tokens", "Length of its prompt", required}, arrival.input_tokens, arrival_tokens);
  keys.count({"output_tokens", "Length of its answer", required}, arrival.output_tokens, arrival_tokens);
  if (keys.writing() && arrival.blocks.empty()) return;
  keys.list({"blocks", "A number for each block of its prompt; equal numbers are equal prefixes", "none"},
            arrival.blocks, [](Keys& item, std::uint32_t& block) { item.count({}, block, {0, 4e9}); });
  if (arrival.blocks.empty()) return;
  if (block_tokens == 0) {
    keys.reject("blocks", "the size of a block is not stated", "give the load its block_tokens");
  } else if (std::ssize(arrival.blocks) > divide_up(arrival.input_tokens, block_tokens)) {
    keys.reject("blocks", fmt::format("the prompt has fewer blocks of {} tokens", block_tokens),
                "correct the list, or the load's block_tokens");
  }
}

}  // namespace

void declare_arrivals(Keys& keys, ServingLoad& load, ArrivalsSource& source) {
  const Key key{"arrivals",
                "A CSV or JSON-lines file with the columns `arrival_s`, `input_tokens` and `output_tokens`, or a list",
                required};
  keys.choice({"time_unit", "Unit of the file's times where they are bare numbers; `days` are a spreadsheet's dates",
               "what the column's name says, or else seconds"},
              source.time_unit, stamp_unit_names());
  keys.count({"block_tokens", "Tokens in each block of a prompt", "what a file's counts of hashes imply"},
             load.block_tokens, arrival_tokens);
  if (keys.may_be(key, Shape::text) || !source.file.empty()) {
    if (const std::optional<NamedFile> file = keys.file(key, &source.file)) {
      RequestTrace trace =
          read_request_trace(file->text(largest_arrivals_file), file->written, {source.time_unit, load.block_tokens});
      load.arrivals = served_arrivals(std::move(trace.arrivals));
      load.block_tokens = trace.block_tokens;
      source.warnings = std::move(trace.warnings);
      if (load.arrivals.size() <= most_inline_arrivals) {
        source.file.clear();
        source.time_unit.reset();
      }
    }
    if (!keys.describing()) return;
  }
  if (source.time_unit) {
    keys.reject("time_unit", "it applies only to a file", R"(leave it out, and write times like "1500 ms")");
  }
  keys.list(key, load.arrivals, [&](Keys& item, Arrival& arrival) {
    item.object({"", "One request"}, [&](Keys& inner) { declare_arrival(inner, arrival, load.block_tokens); });
  });
  if (load.arrivals.empty()) keys.reject("arrivals", "it is empty", "give at least one request");
  std::ranges::stable_sort(load.arrivals, {}, &Arrival::at);
}

}  // namespace rackcast
