#pragma once

#include <string>
#include <vector>

#include "tools/report/numbers.hpp"

namespace rackcast {

// An axis: a range that covers the values, and round ticks along it, few enough for a phone.
class Scale {
 public:
  struct Tick {
    double value = 0;
    std::string label;
  };

  // Values that the axis cannot show (not finite; not positive on a logarithmic one) are ignored.
  Scale(const std::vector<double>& values, Measure unit, bool logarithmic);

  bool shows(double value) const;
  double percent(double value) const;  // 0 at the low end, 100 at the high end
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  void lay_out_linear(Measure unit);
  void lay_out_logarithmic(Measure unit);

  bool logarithmic_;
  double low_;
  double high_ = 0;
  std::vector<Tick> ticks_;
};

}  // namespace rackcast
