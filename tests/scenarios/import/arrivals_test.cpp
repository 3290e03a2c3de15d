#include "scenarios/import/arrivals.hpp"

#include <doctest/doctest.h>

#include "sim/error.hpp"

namespace rackcast {
namespace {

TEST_CASE("arrivals are read in seconds, milliseconds or dates, and sorted") {
  for (const char* text :
       {"arrival_s,input_tokens,output_tokens\n11.5,30,40\n10,10,20\n",
        "Output tokens;Prompt tokens;Time (s)\n20;10;0\n40;30;1,5\n",
        "timestamp_ms,input,output\n1715333400000,10,20\n1715333401500,30,40\n",
        "at,input,output\n0,10,20\n1500 ms,30,40\n",
        "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-02-29 23:59:59.0,10,20\n2024-03-01T02:00:00.5+02:00,30,40\n"}) {
    CAPTURE(text);
    const std::vector<Arrival> arrivals = read_arrivals(text, "load.csv");
    REQUIRE(arrivals.size() == 2);
    CHECK(arrivals[0].at.value == 0);
    CHECK(arrivals[1].at.value == doctest::Approx(1.5));
    CHECK(arrivals[0].input_tokens == 10);
    CHECK(arrivals[1].output_tokens == 40);
  }
}

TEST_CASE("a bad arrival is refused by its row") {
  for (const char* row : {"1,0,5", "1,5,2.5", "-1,5,5", ",5,5", "1,5,", "soon,5,5", "1715333400000,5,5",
                          "2023-02-29 00:00:00,5,5", "09:30:01,5,5"}) {
    std::string key;
    try {
      read_arrivals(std::string("time,input,output\n0,1,1\n") + row, "load.csv");
    } catch (const InputError& error) {
      key = error.fault().key;
    }
    CHECK_MESSAGE(key.starts_with("row 3"), row);
  }
  CHECK_THROWS_AS(read_arrivals("TIMESTAMP,input,output\n45425.4167,1,1\n45425.4168,1,1\n", "load.csv"), InputError);
  CHECK(read_arrivals("arrival_s,input,output\n45425.4167,1,1\n45425.4168,1,1\n", "load.csv").size() == 2);
  CHECK_THROWS_AS(read_arrivals("time,input,output\n", "load.csv"), InputError);
}

}  // namespace
}  // namespace rackcast
