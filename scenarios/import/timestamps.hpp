#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "scenarios/import/csv.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

// How to read a date such as 03/04/2024. One with its year first, a month's name or dots has only one reading.
enum class DayOrder { month_first, day_first };

// A date, with or without a time of day, as seconds since 1970. Without a zone it is taken as UTC. It reads what
// programs and spreadsheets write: "2024-05-10T09:30:01.25+02:00", "5/10/24 9:30 AM", "10.05.2024 09:30:01,25",
// "10-May-24", "Fri May 10 09:30:01 2024". Nothing for any other text, which includes a bare number.
std::optional<Seconds> read_timestamp(std::string_view text, DayOrder order = DayOrder::month_first);

// read_timestamp of each row's cell in a column. A spreadsheet writes all its dates one way, so any day past the 12th
// settles the order. Where none does and the order changes the time between rows, throws InputError with the remedy.
std::vector<std::optional<Seconds>> csv_timestamps(const CsvTable& table, std::size_t column);

// Whether numbers from `first` to `last` could be a spreadsheet's dates, which count days since 1900.
bool may_be_serial_dates(double first, double last);

}  // namespace rackcast
