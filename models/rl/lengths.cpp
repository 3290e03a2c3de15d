#include "models/rl/lengths.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

namespace rackcast {
namespace {

double normal_share_below(double deviations) { return std::erfc(-deviations / std::numbers::sqrt2) / 2; }

// Where a rising function reaches `wanted`.
template <class Rising>
double solve_rising(Rising rising, double wanted, double low, double high) {
  constexpr int halvings = 40;
  for (int halving = 0; halving < halvings; ++halving) {
    const double middle = (low + high) / 2;
    (rising(middle) < wanted ? low : high) = middle;
  }
  return high;
}

}  // namespace

ResponseLengths::ResponseLengths(const RlJob& job)
    : spread_(job.response_spread), cap_(job.max_tokens - job.prompt_tokens) {
  log_median_ = std::log(job.response_tokens);
  if (spread_ == 0) return;
  const auto capped_mean = [this](double log_median) {
    const double to_cap = (std::log(cap_) - log_median) / spread_;
    return std::exp(log_median + spread_ * spread_ / 2) * normal_share_below(to_cap - spread_) +
           cap_ * normal_share_below(-to_cap);
  };
  constexpr double farthest = 30;
  log_median_ = solve_rising(capped_mean, job.response_tokens, -farthest, std::log(cap_) + farthest);
}

int ResponseLengths::quantile(double share) const {
  constexpr double farthest = 8;
  const double deviations = solve_rising(normal_share_below, share, -farthest, farthest);
  return static_cast<int>(std::lround(std::clamp(std::exp(log_median_ + spread_ * deviations), 1.0, cap_)));
}

std::vector<int> ResponseLengths::sample(int count) const {
  std::vector<int> lengths(count);
  for (int index = 0; index < count; ++index) lengths[index] = quantile((index + 0.5) / count);
  return lengths;
}

int count_packs(std::span<const int> lengths, int capacity) {
  std::multiset<int> rooms;
  for (std::size_t left = lengths.size(); left > 0; --left) {
    const int length = lengths[left - 1];
    const auto fullest = rooms.lower_bound(length);
    const int room = fullest == rooms.end() ? capacity : rooms.extract(fullest).value();
    rooms.insert(room - length);
  }
  return static_cast<int>(rooms.size());
}

}  // namespace rackcast
