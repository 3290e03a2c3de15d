#include "models/rl/lengths.hpp"

#include <doctest/doctest.h>

#include <numeric>

namespace rackcast {
namespace {

RlJob job_with_lengths(int mean, int cap, double spread) {
  return {.prompt_tokens = 100, .response_tokens = mean, .max_tokens = 100 + cap, .response_spread = spread};
}

TEST_CASE("responses are log-normal where the cap is far away") {
  // The median is 1000 exp(-1/2) = 606.5, and one deviation above it, at 84.13%, lies e times that: 1648.7.
  const ResponseLengths lengths(job_with_lengths(1000, 1'000'000, 1));
  CHECK(lengths.quantile(0.5) == 607);
  CHECK(lengths.quantile(0.841345) == 1649);
  CHECK(ResponseLengths(job_with_lengths(1000, 4000, 0)).longest_of(2048) == 1000);
}

TEST_CASE("responses keep their stated mean under any cap") {
  for (const int mean : {300, 2000, 3900, 4000}) {
    const std::vector<int> sample = ResponseLengths(job_with_lengths(mean, 4000, 0.9)).sample(4096);
    CHECK(std::accumulate(sample.begin(), sample.end(), 0.0) / 4096 == doctest::Approx(mean).epsilon(0.002));
    CHECK(sample.back() == 4000);
  }
}

TEST_CASE("responses are packed longest first") {
  // 7 + 3, 6 + 4 and 5 + 2; but no two sixes share a pack.
  CHECK(count_packs(std::vector{2, 3, 4, 5, 6, 7}, 10) == 3);
  CHECK(count_packs(std::vector{6, 6, 6, 6}, 10) == 4);
}

}  // namespace
}  // namespace rackcast
