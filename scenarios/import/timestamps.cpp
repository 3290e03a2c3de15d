#include "scenarios/import/timestamps.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <string>

#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t longest_timestamp = 64;
constexpr std::array<std::string_view, 12> month_names{"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> weekday_names{"monday", "tuesday",  "wednesday", "thursday",
                                                        "friday", "saturday", "sunday"};

template <class Belongs>
std::string_view take_stamp_run(std::string_view& text, Belongs belongs) {
  const std::string_view run = text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
  text.remove_prefix(run.size());
  return run;
}

bool take_stamp_word(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

// One or two digits from the front of `text`, if they make a number below `limit`.
std::optional<int> take_clock_field(std::string_view& text, int limit) {
  const std::string_view digits = take_stamp_run(text, scan::is_digit);
  if (digits.empty() || digits.size() > 2) return std::nullopt;
  const auto number = static_cast<int>(scan::integer(digits).value_or(limit));
  return number < limit ? std::optional(number) : std::nullopt;
}

// "z", "utc", "+02:00", "gmt-0500" or nothing, from the front of `text`.
std::optional<Seconds> take_zone(std::string_view& text) {
  text = scan::trim(text);
  for (const std::string_view name : {"z", "utc", "gmt"}) take_stamp_word(text, name);
  const bool west = take_stamp_word(text, "-");
  if (!west && !take_stamp_word(text, "+")) return Seconds{};
  std::string digits(take_stamp_run(text, scan::is_digit));
  if (take_stamp_word(text, ":")) digits += take_stamp_run(text, scan::is_digit);
  if (digits.empty() || digits.size() > 4) return std::nullopt;
  const auto number = static_cast<int>(scan::integer(digits).value_or(0) * (digits.size() <= 2 ? 100 : 1));
  const int whole_hours = number / 100;
  if (whole_hours > 14 || number % 100 > 59) return std::nullopt;
  return (hours(whole_hours) + minutes(number % 100)) * (west ? -1.0 : 1.0);
}

// "9:30", "09:30:01,25 pm +02:00", from the front of `text`, as the time since midnight in UTC.
std::optional<Seconds> take_time_of_day(std::string_view& text) {
  std::optional<int> hour = take_clock_field(text, 24);
  if (!hour || !take_stamp_word(text, ":")) return std::nullopt;
  const std::optional<int> minute = take_clock_field(text, 60);
  const std::optional<int> second = take_stamp_word(text, ":") ? take_clock_field(text, 61) : 0;
  if (!minute || !second) return std::nullopt;
  double fraction = 0;
  if (text.size() > 1 && (text[0] == '.' || text[0] == ',') && scan::is_digit(text[1])) {
    text.remove_prefix(1);
    fraction = scan::number("0." + std::string(take_stamp_run(text, scan::is_digit))).value_or(0);
  }
  text = scan::trim(text);
  const bool afternoon = take_stamp_word(text, "pm") || take_stamp_word(text, "p.m.");
  if (afternoon || take_stamp_word(text, "am") || take_stamp_word(text, "a.m.")) {
    if (*hour < 1 || *hour > 12) return std::nullopt;
    hour = *hour % 12 + (afternoon ? 12 : 0);
  }
  const std::optional<Seconds> zone = take_zone(text);
  if (!zone) return std::nullopt;
  return hours(*hour) + minutes(*minute) + Seconds{*second + fraction} - *zone;
}

struct DateFields {
  std::vector<std::string_view> numbers;
  int named_month = 0;
  bool dotted = false;
};

std::optional<DateFields> split_date(std::string_view text) {
  DateFields fields;
  while (!text.empty()) {
    if (scan::is_digit(text[0])) {
      fields.numbers.push_back(take_stamp_run(text, scan::is_digit));
      if (fields.numbers.back().size() > 4) return std::nullopt;
      for (const std::string_view ordinal : {"st", "nd", "rd", "th"}) take_stamp_word(text, ordinal);
    } else if (scan::is_letter(text[0])) {
      const std::string_view word = take_stamp_run(text, scan::is_letter);
      const auto abbreviates = [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); };
      const auto month = std::ranges::find_if(month_names, abbreviates) - month_names.begin();
      if (month < std::ssize(month_names) && fields.named_month == 0) {
        fields.named_month = static_cast<int>(month) + 1;
      } else if (word != "t" && word != "at" && std::ranges::none_of(weekday_names, abbreviates)) {
        return std::nullopt;
      }
    } else if (scan::contains("-/., _", text.substr(0, 1))) {
      fields.dotted = fields.dotted || text[0] == '.';
      text.remove_prefix(1);
    } else {
      return std::nullopt;
    }
  }
  if (fields.numbers.size() != (fields.named_month > 0 ? 2 : 3)) return std::nullopt;
  return fields;
}

std::optional<Seconds> read_midnight(std::string_view text, DayOrder order) {
  const std::optional<DateFields> fields = split_date(text);
  if (!fields) return std::nullopt;
  const std::vector<std::string_view>& numbers = fields->numbers;
  const auto number = [](std::string_view digits) { return static_cast<int>(scan::integer(digits).value_or(0)); };
  const bool year_first = numbers.front().size() == 4;
  const std::string_view year_digits = year_first ? numbers.front() : numbers.back();
  int year = number(year_digits);
  if (year_digits.size() == 2) year += year < 70 ? 2000 : 1900;
  int day = number(year_first ? numbers.back() : numbers.front());
  int month = fields->named_month > 0 ? fields->named_month : number(numbers[1]);
  if (fields->named_month == 0 && !year_first && !fields->dotted && order == DayOrder::month_first) {
    std::swap(day, month);
  }
  if (year < 1970 || month > 12 || day > 31) return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return days(static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()));
}

}  // namespace

std::optional<Seconds> read_timestamp(std::string_view text, DayOrder order) {
  if (text.size() > longest_timestamp) return std::nullopt;
  const std::string lowered = scan::lower(text);
  std::size_t clock = lowered.find(':');
  if (clock == std::string::npos) return read_midnight(lowered, order);
  while (clock > 0 && scan::is_digit(lowered[clock - 1])) --clock;
  std::string_view rest = std::string_view(lowered).substr(clock);
  const std::optional<Seconds> time = take_time_of_day(rest);
  // The year may follow the time, as `date` prints it.
  const std::optional<Seconds> midnight = read_midnight(lowered.substr(0, clock) + " " + std::string(rest), order);
  if (!time || !midnight) return std::nullopt;
  return *midnight + *time;
}

std::vector<std::optional<Seconds>> csv_timestamps(const CsvTable& table, std::size_t column) {
  std::vector<std::optional<Seconds>> by_month, by_day;
  const CsvRow* needs_month_first = nullptr;
  const CsvRow* needs_day_first = nullptr;
  const CsvRow* open = nullptr;  // a row whose time since the first depends on the order
  std::optional<Seconds> first_gap;
  for (const CsvRow& row : table.rows) {
    const std::optional<Seconds> month = read_timestamp(row.cells.at(column), DayOrder::month_first);
    const std::optional<Seconds> day = read_timestamp(row.cells.at(column), DayOrder::day_first);
    by_month.push_back(month);
    by_day.push_back(day);
    if (month && !day) needs_month_first = &row;
    if (day && !month) needs_day_first = &row;
    if (!month || !day) continue;
    if (!first_gap) first_gap = *month - *day;
    if (open == nullptr && std::abs((*month - *day - *first_gap).value) > 1) open = &row;
  }
  const char* remedy = "save the dates with the year first, like 2024-05-10 09:30:01";
  if (needs_day_first != nullptr && needs_month_first != nullptr) {
    refuse_cell(table, *needs_day_first, column, "its day comes first, and in other rows the month does", remedy);
  }
  if (needs_day_first != nullptr) return by_day;
  if (needs_month_first == nullptr && open != nullptr) {
    refuse_cell(table, *open, column, "no row shows whether the day or the month comes first", remedy);
  }
  return by_month;
}

bool may_be_serial_dates(double first, double last) {
  constexpr double days_to_2020 = 43'831;
  constexpr double days_to_2050 = 54'789;
  constexpr double days_of_a_month = 31;
  return first > days_to_2020 && last < days_to_2050 && last - first < days_of_a_month;
}

}  // namespace rackcast
