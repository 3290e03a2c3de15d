#include "host/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

namespace rackcast::kit {
namespace {

std::vector<double> measured_ascending(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  std::sort(values.begin(), values.end());
  return values;
}

}  // namespace

double now_s() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

void sleep_s(double seconds) {
  const timespec time{static_cast<time_t>(seconds), static_cast<long>(1e9 * std::fmod(seconds, 1))};
  nanosleep(&time, nullptr);
}

double median(const std::vector<double>& values) {
  const std::vector<double> sorted = measured_ascending(values);
  return sorted.empty() ? unmeasured : (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

double largest(const std::vector<double>& values) {
  const std::vector<double> sorted = measured_ascending(values);
  return sorted.empty() ? unmeasured : sorted.back();
}

void Samples::add(double batch_s, int calls) {
  call_s_.push_back(batch_s / calls);
  spent_s_ += batch_s;
}

bool Samples::enough(const StopRule& rule) const {
  if (call_s_.empty() || spent_s_ < rule.least_s) return false;
  return spent_s_ >= rule.most_s || (call_s_.size() >= least_count && noise() <= rule.noise);
}

double Samples::mean_s() const {
  double sum = 0;
  for (const double sample : call_s_) sum += sample;
  return sum / static_cast<double>(call_s_.size());
}

double Samples::noise() const {
  const double mean = mean_s();
  const auto count = static_cast<double>(call_s_.size());
  double squares = 0;
  for (const double sample : call_s_) squares += (sample - mean) * (sample - mean);
  return std::sqrt(squares / (count - 1) / count) / mean;
}

int calls_in(double batch_s, double call_s, int most) {
  if (!(call_s > 0)) return most;
  return static_cast<int>(std::clamp(std::round(batch_s / call_s), 1.0, static_cast<double>(most)));
}

}  // namespace rackcast::kit
