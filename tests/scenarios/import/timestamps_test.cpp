#include "scenarios/import/timestamps.hpp"

#include <doctest/doctest.h>

#include "sim/error.hpp"

namespace rackcast {
namespace {

// 54 years with 13 leap days, and 31 + 29 + 31 + 30 + 9 days more.
constexpr double tenth_of_may_2024 = (54 * 365 + 13 + 130) * 86'400.0;

double seconds_between_dated_rows(const std::string& first, const std::string& second) {
  const auto stamps = csv_timestamps(read_csv("at\n" + first + "\n" + second, "dates.csv", {{{"at"}}}), 0);
  return (stamps.at(1).value_or(Seconds{}) - stamps.at(0).value_or(Seconds{})).value;
}

TEST_CASE("a timestamp is read however a program or a spreadsheet spells it") {
  for (const char* text : {"2024-05-10 21:30:00", "2024-05-10T23:30:00+02:00", "2024/5/10 21:30", "5/10/24 9:30 PM",
                           "10.05.2024 21:30:00,000", "10-May-24 21:30", "May 10th, 2024 at 9:30:00 pm",
                           "Fri May 10 21:30:00 UTC 2024", "Fri, 10 May 2024 16:30:00 -0500", "2024-05-10T21:30:00Z"}) {
    CHECK_MESSAGE(read_timestamp(text).value_or(Seconds{}).value == tenth_of_may_2024 + 21.5 * 3600, std::string(text));
  }
  CHECK(read_timestamp("10/05/2024", DayOrder::day_first).value_or(Seconds{}).value == tenth_of_may_2024);
  CHECK(read_timestamp("5/10/2024 12:00:01.25 AM").value_or(Seconds{}).value == tenth_of_may_2024 + 1.25);
  for (const char* text : {"", "1715333400", "1.25", "09:30:01", "30:01.2", "2023-02-29", "2024-05-10 24:00", "Unknown",
                           "2024-05-10 13:00 PM", "2024-05-10 09:30 CEST", "1-02:03:04", "1.234.567"}) {
    CHECK_MESSAGE(!read_timestamp(text), std::string(text));
  }
}

TEST_CASE("a column's timestamps settle whether the day or the month comes first, or are refused") {
  CHECK(seconds_between_dated_rows("12/05/2024", "13/05/2024") == 86'400);
  CHECK(seconds_between_dated_rows("05/12/2024", "05/13/2024") == 86'400);
  CHECK(seconds_between_dated_rows("03/04/2024 10:00", "03/04/2024 10:01") == 60);
  CHECK_THROWS_AS(seconds_between_dated_rows("03/04/2024", "04/04/2024"), InputError);
  CHECK_THROWS_AS(seconds_between_dated_rows("13/04/2024", "04/14/2024"), InputError);
}

}  // namespace
}  // namespace rackcast
