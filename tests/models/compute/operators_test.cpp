#include "models/compute/operators.hpp"

#include <doctest/doctest.h>

#include "tests/models/round_machine.hpp"

using namespace rackcast;
using namespace rackcast::by_hand;

namespace {

// Products run at 0.8 of the datasheet, or 0.64 at the power cap. Attention runs at half of it.
const Profile round_shares{{{"gpu.hopper.burst_share", 0.8},
                            {"gpu.hopper.sustained_share", 0.8},
                            {"gpu.hopper.narrow_share", 1},
                            {"gpu.hopper.block_scaled_share", 0.8},
                            {"gpu.hopper.tuned_attention_share", 0.5},
                            {"gpu.hopper.fp8_attention_speed", 2},
                            {"kernels.power_exponent", 0.5},
                            {"kernels.tuned_softmax", 256},
                            {"kernels.exponential_share", 0.5}}};

Gpu narrow_gpu() {
  Gpu gpu = round_cluster(1).node.gpu;
  gpu.fp8 = teraflops(2000);
  return gpu;
}

constexpr double side = 65536;
constexpr double product_operations = 2 * side * side * side;

double sustained_rate(const Gpu& gpu, Precision precision, bool block_scaled = false) {
  return product_operations /
         Operators(gpu, round_shares).product({side, side, side, precision, 1, 0, block_scaled}).sustained.value;
}

// In a sequence so long that nothing else counts.
double operations_a_score(const Gpu& gpu, bool in_fp8) {
  constexpr double length = 1 << 22;
  const Attention shape{1, 8, length, length, 128, 128, AttentionKernel::tuned, Precision::fp8, in_fp8, false};
  return Operators(gpu, round_shares).attention(shape).forward.value * 500e12 / (8 * length * length);
}

}  // namespace

TEST_CASE("of two parts with one datasheet, the one with more power sustains more") {
  Gpu gpu = narrow_gpu();
  CHECK(sustained_rate(gpu, Precision::bf16) == near(640e12, 0.005));
  // 1.21 times the power that the datasheet's rates need gives 1.1 times the rate.
  gpu.sustaining_power = gpu.power / 1.21;
  CHECK(sustained_rate(gpu, Precision::bf16) == near(704e12, 0.005));
}

TEST_CASE("a scale for each block slows an fp8 product") {
  CHECK(sustained_rate(narrow_gpu(), Precision::fp8) == near(1280e12, 0.005));
  CHECK(sustained_rate(narrow_gpu(), Precision::fp8, true) == near(1024e12, 0.005));
}

TEST_CASE("fp8 speeds up attention's products, and quicker exponentials its softmax") {
  Gpu gpu = narrow_gpu();
  CHECK(operations_a_score(gpu, false) == near(512 + 256, 0.005));
  CHECK(operations_a_score(gpu, true) == near(256 + 256, 0.005));
  gpu.exponential_speed = 2;
  CHECK(operations_a_score(gpu, false) == near(512 + 192, 0.005));
}
