#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/sampling.hpp"

namespace rackcast::kit {

struct SensorReading {
  double power_limit_w = unmeasured;
  double default_power_limit_w = unmeasured;
  double sm_clock_mhz = unmeasured;
  double power_w = unmeasured;
  double temperature_c = unmeasured;
  std::vector<std::string> throttle_reasons;
};

/// Reads a GPU through NVML, and changes nothing. NVML comes with the driver, so it is loaded at run time; without it,
/// everything is `unmeasured`.
class Sensors {
 public:
  explicit Sensors(const std::string& gpu_uuid);

  bool available() const { return device_ != nullptr; }
  SensorReading read() const;
  std::optional<std::string> driver_version() const;

 private:
  void* device_ = nullptr;
};

}  // namespace rackcast::kit
