#pragma once

#include <string_view>

#include "topologies/hardware/cluster.hpp"

namespace rackcast {

enum class Precision { fp32, tf32, bf16, fp16, fp8, fp4 };

std::string_view precision_name(Precision precision);
double bytes_per_value(Precision precision);
// What activations are kept in between products: fp8 and fp4 runs keep bf16.
double bytes_per_activation(Precision precision);
// The datasheet's dense rate; zero where the GPU lacks the format.
FlopRate peak_rate(const Gpu& gpu, Precision precision);
// Throws InputError, naming `key` and the formats that the GPU has.
void require_precision(const Gpu& gpu, Precision precision, std::string_view key);

}  // namespace rackcast
