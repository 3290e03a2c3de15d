#pragma once

#include <cudnn.h>

#include <array>
#include <cstdint>
#include <list>
#include <vector>

#include "gpu/runtime.hpp"

namespace rackcast::kit {

/// A graph of operations that cuDNN fuses into a few kernels. It is written against cuDNN's C interface, because the
/// C++ front end is a separate download.
class CudnnGraph {
 public:
  using Extents = std::array<int64_t, 4>;

  /// Stored row by row, or with the last two extents swapped in memory.
  struct Shape {
    Extents extents;
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    bool transposed = false;

    Shape transpose() const { return {{extents[0], extents[1], extents[3], extents[2]}, type, !transposed}; }
    Shape as(cudnnDataType_t other) const { return {extents, other, transposed}; }
  };

  using Tensor = cudnnBackendDescriptor_t;

  explicit CudnnGraph(cudaStream_t stream);

  Tensor stored(const Shape& shape, void* device_memory);
  /// An intermediate result that never reaches memory.
  Tensor temporary(const Shape& shape);
  Tensor constant(float value);

  // Each adds an operation that writes `result`, and returns it.
  Tensor product(Tensor left, Tensor right, Tensor result);
  Tensor pointwise(cudnnPointwiseMode_t mode, const std::vector<Tensor>& operands, Tensor result,
                   cudnnDataType_t arithmetic = CUDNN_DATA_FLOAT);
  /// Each element's index along `axis`.
  Tensor positions(Tensor like, int64_t axis, Tensor result);
  Tensor reduce(cudnnReduceTensorOp_t mode, Tensor operand, Tensor result);
  Tensor reshape(Tensor operand, Tensor result);

  /// Takes cuDNN's first choice of kernel that works; throws Unsupported where there is none.
  void compile();
  void enqueue() const;

 private:
  class Part;

  Part make(cudnnBackendDescriptorType_t type);
  Tensor describe(const Shape& shape, void* memory, bool on_host);
  Tensor apply(const Part& function, const std::vector<Tensor>& operands, Tensor result);
  cudnnBackendDescriptor_t choose_plan(cudnnBackendDescriptor_t graph);

  Owned<cudnnHandle_t, cudnnDestroy> library_;
  std::vector<Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor>> parts_;
  std::vector<cudnnBackendDescriptor_t> operations_;
  std::vector<int64_t> stored_ids_;
  std::vector<void*> stored_memory_;
  std::list<float> constants_;
  Buffer workspace_;
  cudnnBackendDescriptor_t plan_ = nullptr;
  cudnnBackendDescriptor_t arguments_ = nullptr;
};

}  // namespace rackcast::kit
