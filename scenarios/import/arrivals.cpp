#include "scenarios/import/arrivals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <functional>
#include <optional>

#include "scenarios/import/csv.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/units.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

enum ArrivalColumn : std::size_t { time_column, input_column, output_column };

// As seconds since 1970 this is the year 5138, so a larger stamp is in a finer unit.
constexpr double latest_arrival_stamp = 1e11;

// Takes a number from the front of `text`, and then one of `separators` where any are given.
template <class Number>
bool take_stamp_field(std::string_view& text, Number& number, std::string_view separators = {}) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !(number >= 0)) return false;
  text.remove_prefix(end - text.data());
  if (separators.empty()) return true;
  if (text.empty() || separators.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

// "2024-05-10 09:30:01.25" or "2024-05-10T09:30:01+02:00", as seconds since 1970.
std::optional<double> read_date_and_time(std::string_view text) {
  int year = 0, month = 0, day = 0, hour = 0, minute = 0;
  double second = 0;
  if (!take_stamp_field(text, year, "-/") || !take_stamp_field(text, month, "-/") ||
      !take_stamp_field(text, day, " T") || !take_stamp_field(text, hour, ":") ||
      !take_stamp_field(text, minute, ":") || !take_stamp_field(text, second)) {
    return std::nullopt;
  }
  if (year < 1970 || year > 9999 || month > 12 || day > 31 || hour > 23 || minute > 59 || second >= 61) {
    return std::nullopt;
  }
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  Seconds zone;
  if (text.starts_with('+') || text.starts_with('-')) {
    const double sign = text.front() == '+' ? 1 : -1;
    int zone_hours = 0, zone_minutes = 0;
    text.remove_prefix(1);
    if (!take_stamp_field(text, zone_hours, ":") || !take_stamp_field(text, zone_minutes)) return std::nullopt;
    zone = (hours(zone_hours) + minutes(zone_minutes)) * sign;
  }
  if (!text.empty() && text != "Z") return std::nullopt;
  const auto whole_days = static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
  return (days(whole_days) + hours(hour) + minutes(minute) - zone).value + second;
}

Seconds read_arrival_time(const CsvTable& table, const CsvRow& row, Seconds unit) {
  const std::string& cell = row.cells[time_column];
  const char* forms = "write seconds, like 1.25, or a date and time, like 2024-05-10 09:30:01.25";
  if (cell.empty()) refuse_cell(table, row, time_column, "it is empty", forms);
  double seconds = 0;
  if (cell.find(':') != std::string::npos) {
    const std::optional<double> stamp = read_date_and_time(cell);
    if (!stamp) refuse_cell(table, row, time_column, "it is not a whole date and time", forms);
    return {*stamp};
  }
  if (cell.ends_with('s') || cell.ends_with("min")) {
    try {
      seconds = parse_quantity(cell, Unit::seconds);
    } catch (const InputError& error) {
      refuse_cell(table, row, time_column, error.fault().problem, forms);
    }
  } else {
    seconds = csv_number(table, row, time_column).value_or(0) * unit.value;
  }
  if (seconds < 0) refuse_cell(table, row, time_column, "it is negative", "count from the first request");
  if (seconds > latest_arrival_stamp) {
    refuse_cell(table, row, time_column, "it is too large to be seconds",
                "name the column arrival_ms if it holds milliseconds");
  }
  return {seconds};
}

int read_request_length(const CsvTable& table, const CsvRow& row, std::size_t column) {
  const double tokens = csv_number(table, row, column).value_or(0);
  if (tokens < 1 || tokens > most_request_tokens || tokens != std::floor(tokens)) {
    refuse_cell(table, row, column, fmt::format("it is not a whole number from 1 to {}", most_request_tokens),
                "give the request's length in tokens, or delete the row");
  }
  return static_cast<int>(tokens);
}

bool names_milliseconds(const std::string& heading) {
  std::string letters = scan::lower(heading);
  std::erase_if(letters, std::not_fn(scan::is_letter));
  return letters.ends_with("ms");
}

// A spreadsheet saves a date as days since 1900. `arrivals` are in order of time.
bool may_be_spreadsheet_dates(const std::vector<Arrival>& arrivals) {
  constexpr double days_to_2020 = 43'831;
  constexpr double days_to_2050 = 54'789;
  constexpr double days_of_a_month = 31;
  const double first = arrivals.front().at.value;
  const double last = arrivals.back().at.value;
  return first > days_to_2020 && last < days_to_2050 && last - first < days_of_a_month;
}

}  // namespace

std::vector<Arrival> read_arrivals(std::string_view text, const std::string& file) {
  const CsvTable table =
      read_csv(text, file,
               {{{"arrival_s", "arrival", "arrival_time", "arrival_time_s", "arrived_at", "at", "time", "time_s",
                  "timestamp", "timestamp_s", "arrival_ms", "arrival_time_ms", "time_ms", "timestamp_ms"}},
                {{"input_tokens", "input", "input_length", "prompt_tokens", "context_tokens", "request_tokens",
                  "num_prefill_tokens"}},
                {{"output_tokens", "output", "output_length", "completion_tokens", "generated_tokens",
                  "response_tokens", "num_decode_tokens"}}});
  if (table.rows.empty()) throw InputError({file, "", "", "it has a header and no requests", "add a row for each"});
  const std::string& time_heading = table.headings[time_column];
  const bool in_milliseconds = names_milliseconds(time_heading);
  const Seconds unit{in_milliseconds ? 1e-3 : 1};
  std::vector<Arrival> arrivals;
  arrivals.reserve(table.rows.size());
  for (const CsvRow& row : table.rows) {
    arrivals.push_back({read_arrival_time(table, row, unit), read_request_length(table, row, input_column),
                        read_request_length(table, row, output_column)});
  }
  std::ranges::stable_sort(arrivals, {}, &Arrival::at);
  const bool states_unit = in_milliseconds || scan::contains(time_heading, "_");
  if (!states_unit && may_be_spreadsheet_dates(arrivals)) {
    refuse_cell(table, table.rows.front(), time_column, "it may be a spreadsheet's date, counted in days",
                "write the dates out, or name the column arrival_s if it holds seconds");
  }
  const Seconds first = arrivals.front().at;
  for (Arrival& arrival : arrivals) arrival.at -= first;
  return arrivals;
}

}  // namespace rackcast
