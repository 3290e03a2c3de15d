#include "gpu/sensors.hpp"

#include <dlfcn.h>

#include <array>
#include <utility>

namespace rackcast::kit {
namespace {

/// Calls an NVML function by name; true on success. The arguments' types must be exactly the function's.
template <class... Arguments>
bool call_nvml(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  const auto function = reinterpret_cast<int (*)(Arguments...)>(library ? dlsym(library, name) : nullptr);
  return function && function(arguments...) == 0;
}

template <class... Arguments>
double read_nvml(const char* name, Arguments... arguments) {
  unsigned value = 0;
  return call_nvml(name, arguments..., &value) ? value : unmeasured;
}

constexpr int nvml_sm_clock = 1;
constexpr int nvml_die_temperature = 0;
constexpr auto nvml_throttle_bits = std::to_array<std::pair<unsigned, const char*>>({
    {0x02, "application_clocks"},
    {0x04, "sw_power_cap"},
    {0x08, "hw_slowdown"},
    {0x10, "sync_boost"},
    {0x20, "sw_thermal"},
    {0x40, "hw_thermal"},
    {0x80, "hw_power_brake"},
});

}  // namespace

Sensors::Sensors(const std::string& gpu_uuid) {
  if (!call_nvml("nvmlInit_v2") || !call_nvml("nvmlDeviceGetHandleByUUID", gpu_uuid.c_str(), &device_)) {
    device_ = nullptr;
  }
}

SensorReading Sensors::read() const {
  if (!available()) return {};
  SensorReading reading{.power_limit_w = read_nvml("nvmlDeviceGetEnforcedPowerLimit", device_) / 1000,
                        .default_power_limit_w = read_nvml("nvmlDeviceGetPowerManagementDefaultLimit", device_) / 1000,
                        .sm_clock_mhz = read_nvml("nvmlDeviceGetClockInfo", device_, nvml_sm_clock),
                        .power_w = read_nvml("nvmlDeviceGetPowerUsage", device_) / 1000,
                        .temperature_c = read_nvml("nvmlDeviceGetTemperature", device_, nvml_die_temperature)};
  unsigned long long reasons = 0;
  if (!call_nvml("nvmlDeviceGetCurrentClocksEventReasons", device_, &reasons)) {
    call_nvml("nvmlDeviceGetCurrentClocksThrottleReasons", device_, &reasons);  // Its name in older drivers.
  }
  for (const auto& [bit, name] : nvml_throttle_bits) {
    if (reasons & bit) reading.throttle_reasons.emplace_back(name);
  }
  return reading;
}

std::optional<std::string> Sensors::driver_version() const {
  std::array<char, 96> version{};
  if (!call_nvml("nvmlSystemGetDriverVersion", version.data(), unsigned{version.size()})) return std::nullopt;
  return version.data();
}

}  // namespace rackcast::kit
