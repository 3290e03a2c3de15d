#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scenarios/study/result.hpp"
#include "scenarios/verdict/pair_spread.hpp"

namespace rackcast {

// One result's figure over another's, with its 90% interval.
struct Ratio {
  double value = 1, low = 1, high = 1;

  bool may_be_even() const { return low <= 1 + 1e-9 && high >= 1 - 1e-9; }
};

// Compares results of like work. They must outlive it.
class Ratios {
 public:
  explicit Ratios(std::span<const Result> results);

  // Work a second while healthy.
  Ratio speed(std::size_t one, std::size_t against) const;
  // Of the same work. Its interval is that of the speed: prices are taken as given.
  Ratio cost(std::size_t one, std::size_t against) const;
  // The gap in time by which `slow` could be misjudged against `fast`.
  double margin(std::size_t fast, std::size_t slow) const;
  // How far two sites with the same hardware differ, as ln(ratio).
  double site_spread() const;
  // What each job of a mix adds to the doubt of the cost; empty for any other work.
  std::vector<double> doubts_by_job(std::size_t one, std::size_t against) const;

 private:
  struct Run {
    const Result* result = nullptr;  // null for a job that cannot run
    RunTraits traits{};
    ByDifference spreads{};
    bool measured_architecture = true;
    std::vector<Run> jobs{};
  };
  // Halves of an interval of ln(ratio): what comes with the hardware and so moves all its jobs together, and the rest.
  struct Doubt {
    double hardware = 0, job = 0;
  };
  enum class Of { speed, cost };

  static Run run_of(const Result* result);
  static Doubt doubt(const Run& a, const Run& b, Of figure);
  static std::vector<Doubt> weighed_doubts(const Run& a, const Run& b, Of figure);
  // How much slower than predicted `one` may be against `other`, as ln(ratio).
  double shortfall(std::size_t one, std::size_t other, Of figure) const;

  std::vector<Run> runs_;
};

// False where the load fixes the output, so that a faster cluster only idles more.
bool cost_follows_speed(const Result& result);

}  // namespace rackcast
