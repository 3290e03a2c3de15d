#include "models/compute/precision.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/error.hpp"

namespace rackcast {
namespace {

struct Format {
  std::string_view name;
  double bytes;
  FlopRate Gpu::* rate;
};

// In the order of `Precision`.
constexpr std::array<Format, 6> number_formats{{{"fp32", 4, &Gpu::fp32},
                                                {"tf32", 4, &Gpu::tf32},
                                                {"bf16", 2, &Gpu::bf16},
                                                {"fp16", 2, &Gpu::fp16},
                                                {"fp8", 1, &Gpu::fp8},
                                                {"fp4", 0.5, &Gpu::fp4}}};

const Format& format_of(Precision precision) { return number_formats.at(static_cast<std::size_t>(precision)); }

}  // namespace

std::string_view precision_name(Precision precision) { return format_of(precision).name; }
double bytes_per_value(Precision precision) { return format_of(precision).bytes; }
double bytes_per_activation(Precision precision) { return std::max(2.0, bytes_per_value(precision)); }
FlopRate peak_rate(const Gpu& gpu, Precision precision) { return gpu.*format_of(precision).rate; }

void require_precision(const Gpu& gpu, Precision precision, std::string_view key) {
  if (peak_rate(gpu, precision).value > 0) return;
  std::string supported;
  for (const Format& format : number_formats) {
    if ((gpu.*format.rate).value > 0) supported += fmt::format("{}{}", supported.empty() ? "" : ", ", format.name);
  }
  refuse(std::string(key), fmt::format("\"{}\"", precision_name(precision)),
         fmt::format("{} has no {} arithmetic", gpu.name, precision_name(precision)), "use one of " + supported);
}

}  // namespace rackcast
