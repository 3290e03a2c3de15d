#include "scenarios/verdict/ranking.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "scenarios/verdict/wording.hpp"

namespace rackcast {

Standing standing_of(const Result& result) {
  if (!result.summary.fits) return Standing::does_not_fit;
  return result.summary.shortfall.empty() ? Standing::as_asked : Standing::falls_short;
}

std::vector<std::size_t> ranked_by(const std::vector<Result>& results,
                                   const std::function<double(const Result&)>& figure) {
  std::vector<std::size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::size_t index) { return std::pair(standing_of(results[index]), figure(results[index])); });
  return order;
}

Candidate candidate_of(const Result& result) {
  return {result.name(), &result.economics, 1 / paid_time_for_work(result).value,
          standing_of(result) == Standing::as_asked};
}

void add_shortfalls(std::vector<std::string>& sentences, const std::vector<Result>& results) {
  for (const Result& result : results) {
    if (standing_of(result) == Standing::as_asked) continue;
    sentences.push_back(
        fmt::format("{} {}.", name_words(result.name()),
                    result.summary.fits ? result.summary.shortfall : "does not fit in memory as planned"));
  }
}

}  // namespace rackcast
