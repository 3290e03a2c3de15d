#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "host/pattern.hpp"

// The kit's own kernels. Each function queues one launch and returns its status.
namespace rackcast::kit {

enum class Element { fp32, bf16, fp16, fp8, fp4 };

/// Standard normal values. A GPU draws less power on zeros, and so runs faster than it would in training.
cudaError_t fill_random(void* data, size_t bytes, Element element, unsigned seed, cudaStream_t stream);

/// Adds two bf16 arrays of `bytes` each, a multiple of 16.
cudaError_t add_arrays(const void* left, const void* right, void* sum, size_t bytes, cudaStream_t stream);

cudaError_t do_nothing(cudaStream_t stream);

cudaError_t write_pattern(float* buffer, const Pattern& pattern, cudaStream_t stream);
/// Sets `*differs`, in device memory, to 1 where the buffer departs from the pattern, and otherwise leaves it.
cudaError_t compare_pattern(const float* buffer, const Pattern& pattern, int* differs, cudaStream_t stream);

}  // namespace rackcast::kit
