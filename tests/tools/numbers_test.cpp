#include "tools/report/numbers.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "tools/report/formats/scale.hpp"

namespace rackcast {
namespace {

std::string tick_labels(const Scale& scale) {
  std::string labels;
  for (const Scale::Tick& tick : scale.ticks()) labels += (labels.empty() ? "" : "|") + tick.label;
  return labels;
}

TEST_CASE("figures keep three digits, on both sides of each change of unit") {
  CHECK(format_duration(microseconds(4.214)) == "4.21 us");
  CHECK(format_duration(microseconds(999.4)) == "999 us");
  CHECK(format_duration(microseconds(999.6)) == "1.00 ms");
  CHECK(format_duration({9.996}) == "10.0 s");
  CHECK(format_duration({299}) == "299 s");
  CHECK(format_duration({300}) == "5.00 min");
  CHECK(format_duration(hours(47)) == "47.0 h");
  CHECK(format_duration(hours(48)) == "2.00 days");
  CHECK(format_duration(days(1234.4)) == "1,234 days");
  CHECK(format_bytes({1023}) == "1,023 B");
  CHECK(format_bytes({1024}) == "1 KiB");
  CHECK(format_bytes({80e9}) == "74.5 GiB");  // 80e9 / 2^30 = 74.506
  CHECK(format_rate(gigabits_per_second(400)) == "50 GB/s");
  CHECK(format_bit_rate(gigabytes_per_second(200)) == "1.6 Tb/s");
  CHECK(format_large(70.554e9) == "70.6 billion");
  CHECK(format_count(-1234567) == "-1,234,567");
}

TEST_CASE("dollars, shares and counts") {
  CHECK(format_usd(0.03124) == "$0.0312");
  CHECK(format_usd(2.734e-7) == "$0.000000273");
  CHECK(format_usd(41.2) == "$41.20");
  CHECK(format_usd(999'400) == "$999,400");
  CHECK(format_usd(999'600) == "$1.00M");
  CHECK(format_usd(-4.25e6) == "-$4.25M");
  CHECK(format_usd_exactly(4'251'300.4) == "$4,251,300");
  CHECK(format_share(0.4123) == "41.2%");
  CHECK(format_share(1e-5) == "<0.1%");
  CHECK(format_change(0.031) == "+3.1%");
  CHECK(format_change(-1e-5) == "0.0%");
  CHECK(format_counted(1, "switch", "switches") == "1 switch");
  CHECK(format_counted(2048, "GPU") == "2,048 GPUs");
  CHECK(format_value(std::nan(""), Measure::seconds) == "n/a");
  CHECK(format_usd(HUGE_VAL) == "n/a");
}

TEST_CASE("an axis has round ticks in the unit that it shows") {
  const Scale seconds({1.3, 7.2}, Measure::seconds, false);
  CHECK(tick_labels(seconds) == "0|2 s|4 s|6 s|8 s");
  CHECK(seconds.percent(2) == doctest::Approx(25));
  CHECK(tick_labels(Scale({days(43).value}, Measure::seconds, false)) == "0|10 days|20 days|30 days|40 days|50 days");
  CHECK(tick_labels(Scale({-0.08, 0.1}, Measure::change, false)) == "-10%|-5%|0|+5%|+10%");
  CHECK(tick_labels(Scale({days(22).value, days(320).value}, Measure::seconds, true)) == "30 days|100 days|300 days");
  CHECK(tick_labels(Scale({1024, 0x1p30}, Measure::bytes, true)) == "1 KiB|32 KiB|1 MiB|32 MiB|1 GiB");
}

TEST_CASE("an axis survives values that it cannot show") {
  for (const bool logarithmic : {false, true}) {
    for (const std::vector<double>& values : {std::vector<double>{}, {0, 0}, {std::nan(""), HUGE_VAL}, {7, 7}}) {
      const Scale scale(values, Measure::seconds, logarithmic);
      CHECK(scale.ticks().size() >= 2);
      for (const Scale::Tick& tick : scale.ticks()) CHECK(std::abs(scale.percent(tick.value) - 50) <= 50.001);
    }
  }
}

}  // namespace
}  // namespace rackcast
