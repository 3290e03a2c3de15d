#include "gpu/kernels.hpp"

// Number formats are converted by hand: CUDA's headers for them take seconds to compile, for each architecture.
namespace rackcast::kit {
namespace {

constexpr unsigned block_threads = 256;

unsigned blocks_for(size_t threads) { return static_cast<unsigned>((threads + block_threads - 1) / block_threads); }

__device__ size_t thread_index() { return size_t{blockIdx.x} * block_threads + threadIdx.x; }

/// The SplitMix64 finalizer.
__device__ unsigned long long scramble(unsigned long long x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

/// Box-Muller.
__device__ float normal_value(size_t index, unsigned seed) {
  const unsigned long long bits = scramble(index + (seed + 1ULL) * 0x9e3779b97f4a7c15ULL);
  const float radius = sqrtf(fabsf(2 * __logf(((bits >> 40) + 0.5f) * 0x1p-24f)));
  return radius * __cosf(6.2831853f * (bits & 0xffffff) * 0x1p-24f);
}

/// The nearest value of a small float format. The caller's values are too small to overflow it.
__device__ unsigned narrow(float value, int exponent_bits, int mantissa_bits) {
  const int bias = (1 << (exponent_bits - 1)) - 1;
  // Scaling moves the exponent to the small format's bias, which also lines up its subnormals with float's.
  const unsigned magnitude = __float_as_uint(fabsf(value) * __uint_as_float(bias << 23));
  const int dropped = 23 - mantissa_bits;
  return (value < 0 ? 1U << (exponent_bits + mantissa_bits) : 0) | (magnitude + (1U << (dropped - 1))) >> dropped;
}

__global__ void fill_random_kernel(unsigned* words, size_t count, int exponent_bits, int mantissa_bits, unsigned seed) {
  const size_t index = thread_index();
  if (index >= count) return;
  const int bits = 1 + exponent_bits + mantissa_bits;
  unsigned word = 0;
  for (int shift = 0; shift < 32; shift += bits) {
    const float value = normal_value(index * 32 + shift, seed);
    word |= (bits == 32 ? __float_as_uint(value) : narrow(value, exponent_bits, mantissa_bits)) << shift;
  }
  words[index] = word;
}

__device__ unsigned add_bf16_pairs(unsigned left, unsigned right) {
  const float low = __uint_as_float(left << 16) + __uint_as_float(right << 16);
  const float high = __uint_as_float(left & 0xffff0000) + __uint_as_float(right & 0xffff0000);
  return (__float_as_uint(low) + 0x8000) >> 16 | ((__float_as_uint(high) + 0x8000) & 0xffff0000);
}

__global__ void add_kernel(const uint4* left, const uint4* right, uint4* sum, size_t count) {
  const size_t index = thread_index();
  if (index >= count) return;
  const uint4 a = left[index];
  const uint4 b = right[index];
  sum[index] = {add_bf16_pairs(a.x, b.x), add_bf16_pairs(a.y, b.y), add_bf16_pairs(a.z, b.z), add_bf16_pairs(a.w, b.w)};
}

__global__ void empty_kernel() {}

__device__ float pattern_value(const Pattern& pattern, size_t index) {
  const auto hash = static_cast<unsigned>(scramble(pattern.first_index + index));
  return static_cast<float>(pattern.terms * (hash & 63) + pattern.weight * ((hash >> 6 & 3) + 1));
}

__global__ void write_pattern_kernel(float* buffer, Pattern pattern) {
  const size_t index = thread_index();
  if (index < pattern.count) buffer[pattern.offset + index] = pattern_value(pattern, index);
}

__global__ void compare_pattern_kernel(const float* buffer, Pattern pattern, int* differs) {
  const size_t index = thread_index();
  if (index < pattern.count && buffer[pattern.offset + index] != pattern_value(pattern, index)) *differs = 1;
}

}  // namespace

cudaError_t fill_random(void* data, size_t bytes, Element element, unsigned seed, cudaStream_t stream) {
  constexpr int exponent_bits[] = {8, 8, 5, 4, 2};
  constexpr int mantissa_bits[] = {23, 7, 10, 3, 1};
  const auto format = static_cast<int>(element);
  fill_random_kernel<<<blocks_for(bytes / 4), block_threads, 0, stream>>>(
      static_cast<unsigned*>(data), bytes / 4, exponent_bits[format], mantissa_bits[format], seed);
  return cudaGetLastError();
}

cudaError_t add_arrays(const void* left, const void* right, void* sum, size_t bytes, cudaStream_t stream) {
  add_kernel<<<blocks_for(bytes / 16), block_threads, 0, stream>>>(
      static_cast<const uint4*>(left), static_cast<const uint4*>(right), static_cast<uint4*>(sum), bytes / 16);
  return cudaGetLastError();
}

cudaError_t do_nothing(cudaStream_t stream) {
  empty_kernel<<<1, 1, 0, stream>>>();
  return cudaGetLastError();
}

cudaError_t write_pattern(float* buffer, const Pattern& pattern, cudaStream_t stream) {
  write_pattern_kernel<<<blocks_for(pattern.count), block_threads, 0, stream>>>(buffer, pattern);
  return cudaGetLastError();
}

cudaError_t compare_pattern(const float* buffer, const Pattern& pattern, int* differs, cudaStream_t stream) {
  compare_pattern_kernel<<<blocks_for(pattern.count), block_threads, 0, stream>>>(buffer, pattern, differs);
  return cudaGetLastError();
}

}  // namespace rackcast::kit
