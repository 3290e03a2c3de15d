#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gpu/runtime.hpp"

namespace rackcast::kit {

enum class Precision { bf16, fp16, fp8, fp4, tf32, fp32 };

const char* name_of(Precision precision);

/// Those that this GPU and this build have. The first is the usual one for training.
std::vector<Precision> precisions_of(const Gpu& gpu);

/// A linear layer: m tokens of k features, times weights that give n.
struct ProductShape {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;

  double flops() const { return 2 * static_cast<double>(m * n * k); }
};

/// Large enough to hold any GPU at its power limit.
inline constexpr ProductShape large_product = {8192, 8192, 8192};

/// A cuBLASLt matrix product on random data. Calls take turns over copies of the weights, so that these come from
/// memory and not from the cache, as a model's do.
class Product {
 public:
  Product(const Gpu& gpu, Precision precision, const ProductShape& shape, cudaStream_t stream);
  ~Product();

  void enqueue();

 private:
  struct Plan;

  std::unique_ptr<Plan> plan_;
  cudaStream_t stream_;
  size_t weight_bytes_ = 0;
  size_t copies_ = 1;
  size_t calls_ = 0;
  Buffer weights_, input_, output_, workspace_, scales_;
};

std::string cublas_version();

}  // namespace rackcast::kit
