#include "scenarios/keys/units.hpp"

#include <cmath>

#include "scenarios/keys/names.hpp"
#include "tests/scenarios/scenario_helpers.hpp"

namespace rackcast::scenario_tests {

TEST_CASE("a rate is read in bits or bytes, however it is spelt") {
  for (const char* text : {"400 Gb/s", "400Gbps", "400gbps", "400 Gbit/s", "400GbE", "0.4 Tb/s", "50 GB/s", "50GBps",
                           "50 GBytes/sec", "100 GB/s bidirectional", " 50\u00a0GB/s ", "50,000 MB/s"}) {
    CHECK_MESSAGE(parse_quantity(text, Unit::data_rate) == 50e9, std::string(text));
  }
  CHECK(parse_quantity("1 GiB/s", Unit::data_rate) == 1073741824);
  for (const char* text : {"400", "400G", "400 gb/s", "400 GBPS"}) {
    check_says(refusal_of([&] { parse_quantity(text, Unit::data_rate); }), {"bits or bytes", "400 Gb/s", "400 GB/s"});
  }
}

TEST_CASE("sizes, times, powers and plain numbers are read as people write them") {
  CHECK(parse_quantity("80 GiB", Unit::bytes) == 80.0 * 1024 * 1024 * 1024);
  CHECK(parse_quantity("80gb", Unit::bytes) == 80e9);
  CHECK(parse_quantity("4096", Unit::bytes) == 4096);
  CHECK(parse_quantity("5 us", Unit::seconds) == 5e-6);
  CHECK(parse_quantity("5µs", Unit::seconds) == 5e-6);
  CHECK(parse_quantity("10 Minutes", Unit::seconds) == 600);
  CHECK(parse_quantity("2 weeks", Unit::seconds) == 14 * 86400);
  CHECK(parse_quantity("1.2 MW", Unit::watts) == 1.2e6);
  CHECK(parse_quantity("989 TFLOPS", Unit::flop_rate) == 989e12);
  CHECK(parse_quantity("1,536", Unit::plain) == 1536);
  CHECK(parse_quantity("2T", Unit::plain) == 2e12);
  CHECK(parse_quantity("300 billion tokens", Unit::plain) == 3e11);
  CHECK(parse_quantity("$10M", Unit::plain) == 1e7);
  CHECK(parse_quantity("80%", Unit::plain) == 0.8);
  CHECK(parse_quantity("3:2", Unit::ratio) == 1.5);
}

TEST_CASE("a figure that could mean two things is refused") {
  check_says(refusal_of([] { parse_quantity("2,5 GB", Unit::bytes); }), {"point"});
  check_says(refusal_of([] { parse_quantity("0,500", Unit::plain); }), {"point"});
  check_says(refusal_of([] { parse_quantity("80 Gb", Unit::bytes); }), {"bits"});
  check_says(refusal_of([] { parse_quantity("1G", Unit::bytes); }), {"GB or GiB"});
  for (const char* text : {"5 m", "5 GB", "", "-", "nan", "inf", "1e999", "soon"}) {
    CHECK_THROWS_AS(parse_quantity(text, Unit::seconds), InputError);
  }
  CHECK_THROWS_AS(parse_quantity("2:0", Unit::ratio), InputError);
}

TEST_CASE("a written quantity reads back to the very same value") {
  CHECK(exact_quantity(50e9, Unit::data_rate) == "400 Gb/s");
  CHECK(exact_quantity(3.35e12, Unit::data_rate) == "3.35 TB/s");
  CHECK(exact_quantity(1024, Unit::bytes) == "1 KiB");
  CHECK(exact_quantity(600, Unit::seconds) == "10 min");
  for (const Unit unit : {Unit::seconds, Unit::bytes, Unit::data_rate, Unit::flops, Unit::flop_rate, Unit::watts}) {
    for (int power = -40; power < 80; ++power) {
      for (const double value : {std::pow(1.7, power), 3 * std::pow(10, power / 4)}) {
        REQUIRE(parse_quantity(exact_quantity(value, unit), unit) == value);
      }
    }
  }
}

TEST_CASE("a figure that rounds up to the next unit takes that unit") {
  CHECK(rounded_quantity(999.7e-6, Unit::seconds) == "1 ms");
  CHECK(rounded_quantity(999.4e-6, Unit::seconds) == "999 us");
}

TEST_CASE("the nearest name is offered only where one is near") {
  const Names known{"nodes", "global_batch", "tensor", "sequence_length"};
  CHECK(nearest_name("ndoes", known) == "nodes");
  CHECK(nearest_name("batch", known) == "global_batch");
  CHECK(nearest_name("tensor_parallel", known) == "tensor");
  CHECK(nearest_name("SequenceLength", known) == "sequence_length");
  CHECK(nearest_name("colour", known).empty());
}

}  // namespace rackcast::scenario_tests
