#include "calibrate/readers/collective_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "calibrate/readers/collective_table.hpp"
#include "calibrate/readers/log_text.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

using LogWords = std::span<const std::string_view>;

bool is_table_value(std::string_view word) { return word == "N/A" || scan::number(word).has_value(); }

bool is_ellipsis(std::string_view word) { return word.starts_with("...") || word == "…"; }

// Half of the last printed digit.
double printing_error(std::string_view number) {
  const std::size_t point = number.find('.');
  return point == std::string_view::npos ? 0.5 : 0.5 * std::pow(10.0, -static_cast<double>(number.size() - point - 1));
}

// Time, algbw, busbw and the check. rccl-tests marks a failed check with an asterisk.
std::optional<CollectiveTable::Side> read_table_side(LogWords words) {
  if (words.size() < 3) return std::nullopt;
  const auto time = scan::number(words[0]), algorithm = scan::number(words[1]), bus = scan::number(words[2]);
  if (!time || !algorithm || !bus || *time <= 0 || *time > 1e12 || *bus < 0 || *bus > 1e12) return std::nullopt;
  return {{microseconds(*time), *algorithm, *bus, std::max(printing_error(words[1]), printing_error(words[2])),
           words.size() > 3 ? scan::number(words[3].substr(0, words[3].find('*'))) : std::nullopt}};
}

// The one test that a line names by its program, as in "/opt/all_reduce_perf -b 8"; empty for none or several.
std::string_view sole_test_named(std::string_view line) {
  std::string_view named;
  for (std::size_t at = line.find("_perf"); at != std::string_view::npos; at = line.find("_perf")) {
    std::size_t start = at;
    while (start > 0 && (scan::is_letter(line[start - 1]) || line[start - 1] == '_')) --start;
    const std::string_view operation = collective_test_operation(line.substr(start, at - start));
    if (!operation.empty() && !named.empty() && operation != named) return {};
    if (!operation.empty()) named = operation;
    line.remove_prefix(at + 5);
  }
  return named;
}

std::string find_nccl_version(std::string_view text) {
  if (const int code = count_after(text, "nccl-library=")) return nccl_version_of_code(code);
  const std::size_t at = text.find("NCCL version ");
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + 13);
  return std::string(text.substr(0, std::min<std::size_t>(text.find_first_not_of("0123456789."), 16)));
}

class CollectiveLogReader {
 public:
  explicit CollectiveLogReader(const std::string& file) : file_(file) {}

  void read_line(std::string_view line, bool terminated) {
    const std::vector<std::string_view> words = scan::words(line);
    if (read_row(words, terminated) || read_header(words) || read_device(words) || resume_row(words)) return;
    if (scan::contains(line, "Collective test starting")) {
      begin_test();
      table_.stated_operation = sole_test_named(line);
    } else if (scan::contains(line, "Collective test concluded")) {
      if (table_.stated_operation.empty() && !table_.rows.empty()) table_.stated_operation = sole_test_named(line);
      table_.finished = !table_.rows.empty();
    } else if (scan::contains(line, "nThread") && scan::contains(line, "minBytes")) {
      begin_test();
      table_.gpus_per_process =
          std::min(count_after(line, "nThread"), 1024) * std::min(count_after(line, "nGpus"), 1024);
      table_.largest_size = number_after(line, "maxBytes").value_or(0);
    } else if (scan::contains(line, "Reducing maxBytes")) {
      table_.largest_size = number_after(line, "maxBytes to").value_or(0);
    } else if (scan::contains(line, "Out of bounds values") || scan::contains(line, "Avg bus bandwidth")) {
      table_.finished = !table_.rows.empty();
      failed_check_ = failed_check_ || scan::contains(line, "FAILED");
    } else if (follows_device_ && !words.empty() && is_ellipsis(without_glued_prefix(words.back()))) {
      table_.devices_elided = true;
    } else if (const std::string_view named = sole_test_named(line); !named.empty()) {
      hint_ = named;
    }
  }

  std::optional<CollectiveLog> finish() {
    const bool begun = table_.rows.empty() &&
                       (!table_.devices.empty() || table_.gpus_per_process > 0 || !table_.stated_operation.empty());
    end_test();
    if (!recognised_ && log_.runs.empty()) return std::nullopt;
    if (log_.runs.empty()) {
      throw InputError({file_,
                        {},
                        {},
                        "this nccl-tests output is cut short: its table of timings is missing",
                        "look for the error at its end, and run the test again"});
    }
    if (begun) log_.warnings.emplace_back("the last test is cut short: its table of timings is missing");
    if (lost_rows_ > 0) log_.warnings.push_back(fmt::format("{} broken rows are missing their timings", lost_rows_));
    return std::move(log_);
  }

 private:
  struct Layout {
    bool root = false;
    std::size_t side_width = 4;
  };

  void end_test() {
    abandon_row();
    if (table_.rows.empty()) return;
    add_collective_run(log_, std::exchange(table_, {}), file_);
    const CollectiveRun& run = log_.runs.back();
    if (failed_check_ && std::ranges::none_of(run.points, &MeasuredPoint::wrong_values)) {
      log_.warnings.push_back(fmt::format("table {}: validation failed; do not trust this run", log_.runs.size()));
    }
    failed_check_ = false;
    layout_.reset();
  }

  // Headings end the table before them, unless that has no rows: jobs that share a file repeat theirs.
  void begin_test() {
    recognised_ = true;
    end_test();
  }

  bool read_header(LogWords words) {
    const auto has = [&](std::string_view word) { return std::ranges::find(words, word) != words.end(); };
    if (!has("algbw") || !has("busbw") || !has("count")) return false;
    begin_test();
    const auto first = std::ranges::find(words, "algbw");
    const auto second = std::find(first + 1, words.end(), "algbw");
    layout_ = {has("root"), std::max<std::size_t>(3, static_cast<std::size_t>(second - first))};
    table_.old_layout = has("error");
    table_.reduction_column = has("redop");
    table_.host_times = has("cputime");
    follows_device_ = false;
    return true;
  }

  // "Rank 3 Group 0 Pid 198 on node001 device 3 [0000:41:00] NVIDIA H100 80GB HBM3"
  bool read_device(LogWords words) {
    const auto after = [&](std::string_view word) {
      const auto found = std::ranges::find(words, word);
      return found == words.end() ? LogWords{} : LogWords(found + 1, words.end());
    };
    const LogWords rank = after("Rank"), group = after("Group"), host = after("on"), device = after("device");
    if (rank.empty() || host.empty() || device.empty() || after("Pid").empty()) return false;
    const std::int64_t number = scan::integer(rank[0]).value_or(-1);
    if (number < 0 || number >= 1 << 24) return false;
    begin_test();
    CollectiveTable::Device found{.rank = static_cast<int>(number), .host = std::string(host[0])};
    if (!group.empty()) found.group = static_cast<int>(scan::integer(group[0]).value_or(0));
    for (std::size_t i = 2; i < device.size(); ++i) found.gpu.append(i > 2 ? " " : "").append(device[i]);
    table_.devices.push_back(std::move(found));
    follows_device_ = true;
    return true;
  }

  // A row is found by its data type, so that whatever precedes it does not matter.
  bool read_row(LogWords words, bool terminated) {
    const auto type = std::ranges::find_if(words, [](std::string_view word) { return nccl_type_bytes(word) > 0; });
    if (type == words.end() || type - words.begin() < 2) return false;
    const auto size = scan::integer(without_glued_prefix(type[-2])), count = scan::integer(type[-1]);
    if (!size || !count || *count < 0 || *size < *count) return false;
    CollectiveTable::Row row{static_cast<double>(*size), static_cast<double>(*count), std::string(*type)};
    LogWords rest(type + 1, words.end());
    if (!rest.empty() && scan::is_letter(rest[0][0])) {
      row.reduction = rest[0];
      rest = rest.subspan(1);
    }
    const auto values = static_cast<std::size_t>(std::ranges::find_if_not(rest, is_table_value) - rest.begin());
    if (!layout_ && values != 8 && values != 9) return false;  // without a header, only a whole row is safe
    if ((layout_ ? layout_->root : values == 9) && !rest.empty()) {
      row.root = static_cast<int>(scan::integer(rest[0]).value_or(-1));
      rest = rest.subspan(1);
    }
    if (!layout_) table_.old_layout = values == 8 && !row.reduction.empty();
    abandon_row();
    // The last word of a file that ends in mid-line may have lost digits.
    if (!terminated && rest.size() < 2 * side_width()) return true;
    // Half of "1e-07" is no number, and would pass for the N/A that marks a send or an all-to-all.
    if (!terminated && !is_table_value(rest.back())) rest = rest.first(rest.size() - 1);
    pending_ = std::move(row);
    complete_row(rest);
    return true;
  }

  // A debug message splits a row where the test flushed it: the timings then end a later line.
  bool resume_row(LogWords words) {
    if (!pending_) return false;
    const auto values =
        static_cast<std::size_t>(std::find_if_not(words.rbegin(), words.rend(), is_table_value) - words.rbegin());
    return complete_row(words.last(std::min<std::size_t>(values / side_width(), 2) * side_width()));
  }

  bool complete_row(LogWords timings) {
    const auto out_of_place = read_table_side(timings);
    if (!out_of_place) return false;
    pending_->out_of_place = *out_of_place;
    if (timings.size() >= side_width() + 4) pending_->in_place = read_table_side(timings.subspan(side_width()));
    if (table_.rows.empty()) table_.hinted_operation = std::exchange(hint_, {});
    table_.rows.push_back(*std::exchange(pending_, std::nullopt));
    return true;
  }

  void abandon_row() { lost_rows_ += std::exchange(pending_, std::nullopt) ? 1 : 0; }
  std::size_t side_width() const { return layout_.value_or(Layout{}).side_width; }

  const std::string& file_;
  CollectiveLog log_;
  CollectiveTable table_;
  std::optional<Layout> layout_;
  std::optional<CollectiveTable::Row> pending_;
  std::string_view hint_;
  int lost_rows_ = 0;
  bool recognised_ = false;
  bool follows_device_ = false;
  bool failed_check_ = false;
};

}  // namespace

std::optional<CollectiveLog> read_collective_log(std::string_view text, const std::string& file) {
  const std::string clean = clean_log(text);
  CollectiveLogReader reader(file);
  for (std::string_view rest = clean; !rest.empty();) {
    const std::string_view line = scan::take_until(rest, '\n');
    if (line.size() < 10'000) reader.read_line(line, !rest.empty() || clean.ends_with('\n'));
  }
  auto log = reader.finish();
  if (log) log->nccl_version = find_nccl_version(text);
  return log;
}

}  // namespace rackcast
