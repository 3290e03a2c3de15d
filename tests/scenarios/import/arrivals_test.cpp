#include "scenarios/import/arrivals.hpp"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "sim/error.hpp"
#include "tests/reading.hpp"

namespace rackcast {
namespace {

std::vector<Arrival> read_arrivals(const std::string& text, const std::string& file) {
  return read_request_trace(text, file).arrivals;
}

Scenario serving_arrivals(const std::string& trace, const std::string& more = "") {
  const std::string text = R"({"cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}}, "workload": {"kind": "serving",
      "model": "gpt2", "load": {"kind": "arrivals", "arrivals": "trace.txt")" +
                           more + "}}}";
  return ScenarioFile::load("load.json", {.files = memory_files({{"load.json", text}, {"trace.txt", trace}})}).base();
}

const ServingLoad& arrivals_of(const Scenario& scenario) {
  return std::get<ServingWorkload>(scenario.workload).job.load;
}

TEST_CASE("arrivals are read in seconds, milliseconds or dates, and sorted") {
  for (const char* text :
       {"arrival_s,input_tokens,output_tokens\n11.5,30,40\n10,10,20\n",
        "Output tokens;Prompt tokens;Time (s)\n20;10;0\n40;30;1,5\n",
        "timestamp_ms,input,output\n1715333400000,10,20\n1715333401500,30,40\n",
        "Time,input,output\n1/13/24 11:59:59 PM,10,20\n1/14/24 12:00:00.5 AM,30,40\n",
        R"([{"at": 0, "input": 10, "output": 20}, {"at": "1.5 s", "input": 30, "output": 40}])",
        "{\"time_ms\": 1500, \"input\": 30, \"output\": 40}\n\n{\"output\": 20, \"input\": 10, \"time_ms\": 0}",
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
  for (const char* row : {"1,0,5", "1,5,2.5", "-1,5,5", ",5,5", "soon,5,5", "1715333400000,5,5",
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

TEST_CASE("arrivals that may be in milliseconds get a question, which a key answers") {
  const std::string thin = "timestamp,input,output\n0,1,1\n1500,1,1\n3000,1,1\n";
  CHECK_REFUSED(serving_arrivals(thin), "seconds or milliseconds?");
  CHECK(arrivals_of(serving_arrivals(thin, R"(, "time_unit": "ms")")).arrivals.back().at.value == 3);
  CHECK(arrivals_of(serving_arrivals(thin, R"(, "time_unit": "s")")).arrivals.back().at.value == 3000);

  // One every 10 s is a likely load, and so is one every 10 ms.
  std::string either = "timestamp,input,output\n";
  for (int row = 0; row <= 200; ++row) either += std::to_string(row * 10) + ",1,1\n";
  const RequestTrace trace = read_request_trace(either, "load.csv");
  CHECK(trace.arrivals.back().at.value == 2000);
  CHECK_MENTIONS(trace.warnings.at(0), "seconds or milliseconds?");
  for (const char* rows : {"0,1,1\n2,1,1", "1715333400,1,1\n1715339400,1,1"}) {
    CHECK(read_request_trace(std::string("timestamp,input,output\n") + rows, "load.csv").warnings.empty());
  }
  // A quarter of a day.
  const Scenario days = serving_arrivals("time,input,output\n45425.25,1,1\n45425.5,1,1", R"(, "time_unit": "days")");
  CHECK(arrivals_of(days).arrivals.back().at.value == 21'600);
}

TEST_CASE("arrivals without output have their prompt read, and those without tokens are not served") {
  const Scenario scenario = serving_arrivals("at,input,output\n0,10,0\n1,0,0\n2,30,\n3,40,5\n");
  const std::vector<Arrival>& served = arrivals_of(scenario).arrivals;
  REQUIRE(served.size() == 3);
  CHECK(served[0].output_tokens == 1);
  CHECK(served[1].input_tokens == 30);
  CHECK_MENTIONS(std::get<ServingWorkload>(scenario.workload).arrivals.warnings.at(1),
                 "2 of the 4 rows have no output");
  CHECK_REFUSED(serving_arrivals("at,input,output\n0,0,0\n"), "no request has any tokens");
}

TEST_CASE("the hashes of arrivals name prefixes, and survive the resolved scenario") {
  const std::string text = R"({"at": 0, "input": 40, "output": 1, "hash_ids": [70, 18446744073709551615, 9]}
    {"at": 1, "input": 20, "output": 1, "hash_ids": [70, 5]}
    {"at": 2, "input": 20, "output": 1, "hash_ids": [6, 5]})";
  // Only the second prompt's first 16 tokens were seen before, of 80: the third has another block before its 5.
  CHECK(totals_of(read_request_trace(text, "load.jsonl")).repeated_share == reading::near(0.2));
  const Scenario again = read_scenario(scenario_json(serving_arrivals(text)), "", no_files());
  CHECK(arrivals_of(again).block_tokens == 16);
  CHECK(arrivals_of(again).arrivals.at(1).blocks == std::vector<std::uint32_t>{0, 3});
  CHECK(arrivals_of(again).arrivals.at(2).blocks == std::vector<std::uint32_t>{4, 5});
  CHECK_REFUSED(serving_arrivals(text, R"(, "block_tokens": 32)"), "fewer blocks of 32");
  CHECK_REFUSED(serving_arrivals(text + "\n{\"at\": 3, \"inp"), "row 4");
}

SAMPLE_CASE("published traces of arrivals give their known figures") {
  const Json all = parse_json(read_text(reading::samples(".") + "expected.json", mebibytes(1)), "expected.json");
  for (const std::string name : {"azure-2023-conv.csv", "mooncake-conversation.jsonl", "burstgpt-head.csv"}) {
    CAPTURE(name);
    const std::string text = read_text(reading::samples("request-traces") + name, mebibytes(1));
    const Json& expected = all.at("request-traces/" + name).at("expected");
    CHECK(is_request_trace(text));
    const RequestTrace trace = read_request_trace(text, name);
    const RequestTotals totals = totals_of(trace);
    CHECK(trace.arrivals.size() == expected.at("requests").get<std::size_t>());
    CHECK(trace.arrivals.back().at.value == reading::near(expected.at("span_s").get<double>(), 1e-6));
    CHECK(totals.mean_input == reading::near(expected.at("mean_input_tokens").get<double>(), 1e-4));
    CHECK(totals.mean_output == reading::near(expected.at("mean_output_tokens").get<double>(), 1e-4));
    CHECK(totals.longest_input == expected.at("max_input_tokens").get<int>());
    CHECK(totals.without_output == expected.at("zero_token_rows").get<int>());
  }
}

}  // namespace
}  // namespace rackcast
