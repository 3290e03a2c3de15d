// Jobs as a table: CSV, or what `sacct --parsable2` prints.
#include <algorithm>
#include <array>
#include <cmath>

#include "scenarios/import/csv.hpp"
#include "scenarios/import/jobs/job_records.hpp"
#include "scenarios/import/timestamps.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/units.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

enum JobColumn : std::size_t {
  submit_column,
  gpus_column,
  duration_column,
  limit_column,
  wait_column,
  start_column,
  end_column,
  id_column,
  name_column,
  group_column,
  job_columns
};

struct HeadingUnit {
  std::string_view ending;
  double seconds;
};
// The longer of two that end alike comes first.
constexpr auto heading_units = std::to_array<HeadingUnit>({{"seconds", 1},
                                                           {"secs", 1},
                                                           {"sec", 1},
                                                           {"minutes", 60},
                                                           {"mins", 60},
                                                           {"min", 60},
                                                           {"hours", 3600},
                                                           {"hrs", 3600},
                                                           {"hr", 3600},
                                                           {"h", 3600},
                                                           {"days", 86400},
                                                           {"ms", 1e-3},
                                                           {"s", 1}});

CsvColumn time_column_named(std::initializer_list<const char*> names, bool is_required = false) {
  CsvColumn column{.required = is_required};
  for (const char* name : names) {
    column.names.emplace_back(name);
    for (const HeadingUnit& unit : heading_units) column.names.push_back(name + std::string(unit.ending));
  }
  return column;
}

const std::vector<CsvColumn>& job_table_columns() {
  static const std::vector<CsvColumn> columns{
      time_column_named({"submit", "submit_time", "submitted", "submitted_time", "submitted_at", "submission",
                         "submission_time", "submit_date", "submit_at", "time_submit", "arrival", "arrival_time",
                         "queued_at", "creation_time", "created_at", "created", "timestamp", "time"},
                        true),
      {{"gpus",
        "gpu",
        "num_gpus",
        "num_gpu",
        "gpu_num",
        "n_gpus",
        "n_gpu",
        "gpu_count",
        "number_of_gpus",
        "total_gpus",
        "gpus_requested",
        "requested_gpus",
        "req_gpus",
        "gpu_request",
        "gpus_allocated",
        "alloc_gpus",
        "AllocTRES",
        "tres_alloc",
        "ReqTRES",
        "tres_req",
        "AllocGRES",
        "tres",
        "gres"}},
      time_column_named({"duration", "ElapsedRaw", "elapsed", "elapsed_time", "run_time", "run", "running_time",
                         "execution_time", "exec_time", "job_duration", "length", "wall_time"}),
      time_column_named({"limit", "TimelimitRaw", "time_limit", "wall_limit", "wall_time_limit", "requested_time",
                         "req_time", "requested_wall_time", "max_time", "wall_time"}),
      time_column_named({"wait", "wait_time", "waiting_time", "queue_time", "queue_wait", "queue"}),
      time_column_named({"start", "start_time", "started", "started_at", "time_start"}),
      time_column_named({"end", "end_time", "ended", "ended_at", "time_end", "finish", "finish_time", "finished_at"}),
      {{"JobID", "JobIDRaw"}, false},
      {{"JobName", "name"}, false},
      {{"node_group"}, false}};
  return columns;
}

double seconds_in_heading(const std::string& heading) {
  const std::string key = csv_heading_key(heading);
  if (key == "timelimitraw") return minutes(1).value;
  for (const HeadingUnit& unit : heading_units) {
    if (key.ends_with(unit.ending) && key != "length" && key != "finish") return unit.seconds;
  }
  return 1;
}

// Slurm's [DAYS-][HOURS:]MINUTES:SECONDS, or Python's "2 days, 3:04:05".
std::optional<double> read_clock_duration(std::string_view text) {
  std::optional<double> whole_days = 0;
  const std::size_t mark = text.find_first_of("-d");
  if (mark != std::string_view::npos) {
    whole_days = scan::number(scan::trim(text.substr(0, mark)));
    text.remove_prefix(std::min(text.find_first_of("0123456789", mark), text.size()));
  }
  double seconds = 0;
  int fields = 0;
  for (; !text.empty(); ++fields) {
    const std::optional<double> field = scan::number(scan::take_until(text, ':'));
    if (!field || *field < 0 || (fields > 0 && *field >= 60)) return std::nullopt;
    seconds = seconds * 60 + *field;
  }
  if (!whole_days || fields < 2 || fields > 3) return std::nullopt;
  // After days come hours.
  return days(*whole_days).value + seconds * (mark != std::string_view::npos && fields == 2 ? 60 : 1);
}

class JobTableReader {
 public:
  explicit JobTableReader(JobTrace& trace) : trace_(trace) {}

  void read(const CsvTable& table) {
    table_ = &table;
    for (std::size_t column = 0; column < job_columns; ++column) units_[column] = seconds_in_heading(heading(column));
    const std::string gpus = csv_heading_key(heading(gpus_column));
    lists_gres_ = scan::contains(gpus, "gres");
    lists_resources_ = lists_gres_ || scan::contains(gpus, "tres");
    trace_.format = lists_resources_ ? "sacct" : "csv";
    const auto submits = moments(submit_column), starts = moments(start_column);
    const auto ends = has(duration_column) ? Moments(table.rows.size()) : moments(end_column);
    for (std::size_t index = 0; index < table.rows.size(); ++index) {
      const CsvRow& row = table.rows[index];
      if (lists_resources_ && scan::contains(row.cells[id_column], ".")) {
        ++trace_.steps;
      } else {
        add_job_record(trace_, record_of(row, submits[index], starts[index], ends[index]), table.file);
      }
    }
  }

 private:
  using Moments = std::vector<std::optional<double>>;

  const std::string& heading(std::size_t column) const { return table_->headings[column]; }
  bool has(JobColumn column) const { return !heading(column).empty(); }

  // A number that could be read two ways stops the reading, since all its column would be wrong.
  std::optional<double> number(const CsvRow& row, JobColumn column) const {
    const std::string& cell = row.cells[column];
    if (std::ranges::none_of(cell, scan::is_digit)) return std::nullopt;
    const bool points = table_->decimal_mark == '.' || (table_->decimal_mark == 0 && table_->separator == ',');
    if (points || std::ranges::all_of(cell, scan::is_digit)) {
      if (const std::optional<double> plain = scan::number(cell)) return plain;
    }
    try {
      return csv_number(*table_, row, column);
    } catch (const InputError& error) {
      if (error.fault().problem.starts_with("it could be")) throw;
      return std::nullopt;
    }
  }

  std::optional<double> seconds(const CsvRow& row, JobColumn column) const {
    const std::string& cell = row.cells[column];
    if (scan::contains(cell, ":")) return read_clock_duration(cell);
    if (cell.empty() || scan::is_letter(cell.front())) return std::nullopt;
    if (!scan::is_letter(cell.back())) {
      const std::optional<double> count = number(row, column);
      return count ? std::optional(*count * units_[column]) : std::nullopt;
    }
    try {
      return parse_quantity(cell, Unit::seconds);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  // Dates, or else counts of seconds.
  Moments moments(JobColumn column) {
    const std::vector<CsvRow>& rows = table_->rows;
    Moments found(rows.size());
    if (!has(column) || rows.empty()) return found;
    constexpr std::size_t most_tried = 1000;
    const auto is_date = [&](const CsvRow& row) { return read_timestamp(row.cells[column]).has_value(); };
    const auto is_day_first = [&](const CsvRow& row) {
      return read_timestamp(row.cells[column], DayOrder::day_first).has_value();
    };
    const auto tried = std::span(rows).first(std::min(rows.size(), most_tried));
    if (std::ranges::any_of(tried, is_date) || std::ranges::any_of(tried, is_day_first)) {
      const std::vector<std::optional<Seconds>> dates = csv_timestamps(*table_, column);
      for (std::size_t index = 0; index < rows.size(); ++index) {
        if (const std::optional<Seconds>& date = dates[index]) found[index] = date->value;
      }
      check_day_order(rows.front(), column, dates.front());
      return found;
    }
    std::ranges::transform(rows, found.begin(), [&](const CsvRow& row) { return seconds(row, column); });
    check_counted_moments(found, column);
    return found;
  }

  // Each column of each batch settles the order for itself, and they must agree.
  void check_day_order(const CsvRow& row, JobColumn column, std::optional<Seconds> read) {
    const std::optional<Seconds> by_day = read_timestamp(row.cells[column], DayOrder::day_first);
    if (by_day == read_timestamp(row.cells[column], DayOrder::month_first)) return;
    if (day_first_.value_or(read == by_day) != (read == by_day)) {
      refuse_cell(*table_, row, column, "the dates leave open whether the day or the month comes first",
                  "save them with the year first, like 2024-05-10 09:30:01");
    }
    day_first_ = read == by_day;
  }

  void check_counted_moments(const Moments& found, JobColumn column) const {
    const double first = found.front().value_or(0), last = std::ranges::max(found).value_or(0);
    if (first > longest_queue_time.value) {
      refuse_cell(*table_, table_->rows.front(), column, "it is too large to be seconds",
                  "end the column's name in _ms if it holds milliseconds");
    }
    // Days since 1900, from 2000 to 2050. A trace that counts seconds seldom starts there and ends there too.
    const bool in_range = first > 36'526 && last < 54'789 && !csv_heading_key(heading(column)).ends_with('s');
    if (in_range && std::ranges::any_of(found, [](auto value) { return value && *value != std::floor(*value); })) {
      refuse_cell(*table_, table_->rows.front(), column, "it may be a spreadsheet's date, counted in days",
                  "write the dates out, or end the column's name in _s if it holds seconds");
    }
  }

  std::optional<double> gpus_of(const CsvRow& row) const {
    const std::string& cell = row.cells[gpus_column];
    if (!lists_resources_) return number(row, gpus_column);
    if (!lists_gres_ && !scan::contains(cell, "=")) return std::nullopt;
    return gpus_in_resources(scan::lower(cell));
  }

  JobRecord record_of(const CsvRow& row, std::optional<double> submit, std::optional<double> start,
                      std::optional<double> end) const {
    JobRecord record{.place = row.number, .submit = submit, .misshapen = row.misshapen};
    if (row.misshapen) return record;
    record.gpus = gpus_of(row);
    record.duration = start && end ? *end - *start : seconds(row, duration_column);
    record.limit = seconds(row, limit_column);
    record.wait = start && submit ? *start - *submit : seconds(row, wait_column);
    record.group = row.cells[group_column];
    const auto says = [&](JobColumn column, std::initializer_list<std::string_view> words) {
      return has(column) && std::ranges::find(words, scan::lower(row.cells[column])) != words.end();
    };
    record.never_started = record.duration.value_or(0) == 0 && says(start_column, {"", "none", "unknown"});
    record.running = says(end_column, {"unknown"});
    record.damaged_limit =
        has(limit_column) && !(record.limit >= 0) && !says(limit_column, {"unlimited", "partition_limit"});
    return record;
  }

  JobTrace& trace_;
  const CsvTable* table_ = nullptr;
  std::array<double, job_columns> units_{};
  bool lists_resources_ = false, lists_gres_ = false;
  std::optional<bool> day_first_;
};

bool starts_like_job_table(std::string_view text, const std::string& file) {
  constexpr std::size_t opening = 1 << 14;
  bool has_durations = false;
  try {
    read_csv_log(text.substr(0, opening), file, job_table_columns(), name_column, [&](const CsvTable& table) {
      const auto has = [&](JobColumn column) { return !table.headings[column].empty(); };
      has_durations = has(duration_column) || (has(start_column) && has(end_column));
    });
  } catch (const InputError& error) {
    // A fault in a row is one of a header that was found.
    if (!error.fault().key.empty()) throw;
  }
  return has_durations;
}

}  // namespace

bool read_job_table(JobTrace& trace, std::string_view text, const std::string& file) {
  if (!starts_like_job_table(text, file)) return false;
  JobTableReader reader(trace);
  read_csv_log(text, file, job_table_columns(), name_column, [&](const CsvTable& table) { reader.read(table); });
  return true;
}

}  // namespace rackcast
