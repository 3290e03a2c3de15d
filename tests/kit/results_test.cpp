#include <sys/resource.h>
#include <sys/wait.h>

#include <cmath>

#include "host/files.hpp"
#include "host/interruption.hpp"
#include "host/pattern.hpp"
#include "host/report.hpp"
#include "host/sampling.hpp"
#include "host/scratch_files.hpp"
#include "host/text.hpp"
#include "tests/kit/support.hpp"

namespace rackcast::kit {
namespace {

/// Samples alternate between 1 + swing and 1 - swing seconds.
int samples_taken(double swing, const StopRule& rule) {
  Samples samples;
  int count = 0;
  for (; !samples.enough(rule); ++count) samples.add(count % 2 == 0 ? 1 + swing : 1 - swing, 1);
  return count;
}

TEST_CASE("a measurement stops at its noise target, within its least and most time") {
  // For even n the standard error is 0.1 / sqrt(n - 1): 0.0200 at 26. At 25 it is 0.1 sqrt(26) / 25 / 1.004 = 0.0203.
  CHECK(samples_taken(0.1, {0, 1000, 0.0201}) == 26);
  CHECK(samples_taken(0, {0, 1000, 0.0201}) == Samples::least_count);
  CHECK(samples_taken(0, {11.5, 1000, 0.0201}) == 12);
  CHECK(samples_taken(0.1, {0, 9.5, 0.0201}) == 10);
  CHECK(samples_taken(0, {0, 0.5, 0.0201}) == 1);
}

TEST_CASE("samples are times of one call") {
  Samples samples;
  samples.add(10, 10);
  samples.add(4, 2);
  samples.add(9, 1);
  CHECK(samples.mean_s() == 4);  // (1 + 2 + 9) / 3
  CHECK(samples.median_s() == 2);
  CHECK(calls_in(1, 0.3, 100) == 3);
  CHECK(calls_in(1, 5, 100) == 1);
  CHECK(calls_in(1, 0, 100) == 100);
}

TEST_CASE("ranks that measured nothing do not count") {
  CHECK(median({4, unmeasured, 1}) == 2.5);
  CHECK(largest({unmeasured, 4, 1}) == 4);
  CHECK(std::isnan(median({unmeasured})));
}

TEST_CASE("a divided buffer is rounded down to 16 bytes a rank") {
  CHECK(buffer_floats(Operation::all_gather, 1024, 3) == 252);  // 21 x 16 bytes x 3 ranks / 4
  CHECK(buffer_floats(Operation::all_reduce, 1024, 3) == 256);
  CHECK(buffer_floats(Operation::all_to_all, 1024, 128) == 0);
}

TEST_CASE("what rank 2 of 3 must receive, from a buffer of 12") {
  // Each run as offset+count@first_index, terms and weight. Ranks 0, 1 and 2 weigh 1, 2 and 3.
  const auto expected = [](Operation operation) {
    std::string text;
    for (const Pattern& run : expected_output(operation, 2, 3, 12)) {
      text += printed("[%zu+%zu@%zu %d %d]", run.offset, run.count, run.first_index, run.terms, run.weight);
    }
    return text;
  };
  CHECK(input_of(2, 12).weight == 3);
  CHECK(expected(Operation::all_reduce) == "[0+12@0 3 6]");
  CHECK(expected(Operation::reduce_scatter) == "[0+4@8 3 6]");
  CHECK(expected(Operation::all_gather) == "[0+4@0 1 1][4+4@0 1 2][8+4@0 1 3]");
  CHECK(expected(Operation::all_to_all) == "[0+4@8 1 1][4+4@8 1 2][8+4@8 1 3]");
  CHECK(expected(Operation::broadcast) == "[0+12@0 1 1]");
  CHECK(expected(Operation::send_recv) == "[0+12@0 1 2]");
}

TEST_CASE("any text and any number make valid JSON") {
  CHECK(Json("a\"\\\n\xc3\xa9").text() == "\"a\\\"\\\\\\u000a\xc3\xa9\"");
  CHECK(Json("\xff\xc3").text() == R"("\ufffd\ufffd")");
  CHECK(Json::array({unmeasured, 1.5e-6, size_t{1} << 40, true}).text() == "[null, 1.5e-06, 1099511627776, true]");

  Report report;
  report.copies = {Json::object({{"bytes", 1}}), Json::object({{"bytes", 2}})};
  check_mentions(report.text(), "{\n  \"format\": \"rackcast-measure\",\n  \"version\": 1,\n  \"complete\": false,");
  check_mentions(report.text(), "\"copies\": [\n    {\"bytes\": 1},\n    {\"bytes\": 2}\n  ],");
}

TEST_CASE("a file is replaced whole or not at all") {
  const KitFolder folder;
  const std::string path = folder.path + "/result.json";
  replace_file(path, "a long first version");
  replace_file(path, "second");
  CHECK(read_start(path) == "second");
  CHECK(folder.names().size() == 1);

  // A link where the draft belongs makes the next write fail.
  REQUIRE(symlink(path.c_str(), draft_of(path).c_str()) == 0);
  CHECK_THROWS_AS(require_replaceable("--output", draft_of(path)), UsageError);
  check_mentions(error_of([&] { replace_file(path, "third"); }), "cannot write");
  CHECK(read_start(path) == "second");
  CHECK_THROWS_AS(require_replaceable("--output", folder.path), UsageError);
}

TEST_CASE("a limit on the size of files fails the write, and leaves no draft") {
  const KitFolder folder;
  const std::string path = folder.path + "/result.json";
  const pid_t child = fork();
  if (child == 0) {
    exit_on_interruption(path);
    const rlimit limit{4, 4};
    setrlimit(RLIMIT_FSIZE, &limit);
    _exit(error_of([&] { replace_file(path, "too long"); }).find("cannot write") == std::string::npos ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(folder.names().empty());
}

TEST_CASE("storage is streamed within its limit, and no file is ever visible") {
  const KitFolder folder;
  ScratchFiles files(folder.path);
  CHECK(folder.names().empty());
  constexpr size_t one_round = ScratchFiles::streams * ScratchFiles::block_bytes;
  CHECK(files.write(60, one_round * 3 / 2) > 0);
  CHECK(files.written_bytes() == one_round);
  CHECK(files.read(60) > 0);
  check_mentions(error_of([&] { const ScratchFiles none(folder.path + "/absent"); }), "cannot make a file");
}

}  // namespace
}  // namespace rackcast::kit
