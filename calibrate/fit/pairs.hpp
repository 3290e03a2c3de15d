#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "calibrate/fit/measurement.hpp"
#include "scenarios/verdict/pair_spread.hpp"

namespace rackcast {

// Two runs of one job, by their ids.
struct NamedPair {
  std::string a, b;
  std::string differs;  // for people: "network", "site"
  std::string file;     // with its line
};

// Whether the text holds such pairs, one a line.
bool holds_pairs(std::string_view text);
// Throws InputError with the file and line.
std::vector<NamedPair> read_pairs(std::string_view text, const std::string& file);

// How well the ratio of two runs' speeds was predicted.
struct MeasuredPair {
  std::string a, b;
  std::string workload, family;  // of `a`
  std::string differs;           // empty unless the pair was named
  ByDifference amounts{};
  double measured = 0, predicted = 0;  // ln(speed of b / speed of a)
  double spread = 0;                   // of its 90% interval, likewise

  double error() const { return predicted - measured; }
  bool between_gpus() const { return amounts[static_cast<std::size_t>(Difference::gpu)] > 0; }
};

// The named pairs, and any two scored runs of one model and length in one family. Each training run among them is
// simulated under `profile`, to find how long it waits for communication.
std::vector<MeasuredPair> measured_pairs(const std::vector<Measurement>& measurements, const Predictions& predictions,
                                         const std::vector<NamedPair>& named, const Profile& profile, int threads);

}  // namespace rackcast
