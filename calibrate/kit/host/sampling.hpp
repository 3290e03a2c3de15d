#pragma once

#include <limits>
#include <vector>

namespace rackcast::kit {

/// Stands for a figure that a rank did not measure. It is written as null.
inline constexpr double unmeasured = std::numeric_limits<double>::quiet_NaN();

/// Seconds on a steady clock.
double now_s();
void sleep_s(double seconds);

/// Both leave out what is `unmeasured`, and give it where nothing remains.
double median(const std::vector<double>& values);
double largest(const std::vector<double>& values);

/// A measurement runs for `least_s`, and on until the standard error of its mean is `noise` of the mean, or `most_s`.
struct StopRule {
  double least_s = 0;
  double most_s = 0;
  double noise = 0;
};

/// Repeated timings of one operation. It reads no clock, so ranks that add the same samples stop together.
class Samples {
 public:
  /// Fewer samples than this cannot tell their own noise.
  static constexpr int least_count = 5;

  /// A batch of `calls` took `batch_s` in all.
  void add(double batch_s, int calls);
  bool enough(const StopRule& rule) const;

  double mean_s() const;
  double median_s() const { return median(call_s_); }
  /// The standard error of the mean, over the mean.
  double noise() const;

 private:
  std::vector<double> call_s_;
  double spent_s_ = 0;
};

/// How many calls of `call_s` fill `batch_s`: from 1 to `most`.
int calls_in(double batch_s, double call_s, int most);

}  // namespace rackcast::kit
