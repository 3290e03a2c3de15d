#include "gpu/cudnn_graph.hpp"

#include "host/text.hpp"

namespace rackcast::kit {
namespace {

/// Attention is optional, and cuDNN's releases differ in what they accept: no error of theirs ends the run.
void check_cudnn(cudnnStatus_t status, const char* doing) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  throw Unsupported(printed("cuDNN error while %s: %s", doing, cudnnGetErrorString(status)));
}

}  // namespace

/// A cuDNN descriptor that is being filled in.
class CudnnGraph::Part {
 public:
  explicit Part(cudnnBackendDescriptor_t handle) : handle_(handle) {}

  template <class Value>
  const Part& set_all(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const Value* values,
                      size_t count) const {
    check_cudnn(
        cudnnBackendSetAttribute(handle_, name, type, static_cast<int64_t>(count), static_cast<const void*>(values)),
        printed("setting attribute %d", name).c_str());
    return *this;
  }

  template <class Value>
  const Part& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const Value& value) const {
    return set_all(name, type, &value, 1);
  }

  const Part& link(cudnnBackendAttributeName_t name, cudnnBackendDescriptor_t other) const {
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other);
  }

  cudnnBackendDescriptor_t handle() const { return handle_; }

  cudnnBackendDescriptor_t done() const {
    check_cudnn(cudnnBackendFinalize(handle_), "describing a graph");
    return handle_;
  }

 private:
  cudnnBackendDescriptor_t handle_;
};

CudnnGraph::CudnnGraph(cudaStream_t stream) {
  cudnnHandle_t handle = nullptr;
  check_cudnn(cudnnCreate(&handle), "starting");
  library_.reset(handle);
  check_cudnn(cudnnSetStream(handle, stream), "starting");
}

CudnnGraph::Part CudnnGraph::make(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t handle = nullptr;
  check_cudnn(cudnnBackendCreateDescriptor(type, &handle), "describing a graph");
  parts_.emplace_back(handle);
  return Part(handle);
}

CudnnGraph::Tensor CudnnGraph::describe(const Shape& shape, void* memory, bool on_host) {
  const auto [batch, heads, rows, columns] = shape.extents;
  const Extents strides = {heads * rows * columns, rows * columns, shape.transposed ? 1 : columns,
                           shape.transposed ? rows : 1};
  const auto id = static_cast<int64_t>(parts_.size()) + 1;
  if (memory) {
    stored_ids_.push_back(id);
    stored_memory_.push_back(memory);
  }
  return make(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, shape.type)
      .set_all(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, shape.extents.data(), shape.extents.size())
      .set_all(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides.data(), strides.size())
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, int64_t{16})
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, memory == nullptr)
      .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, on_host)
      .done();
}

CudnnGraph::Tensor CudnnGraph::stored(const Shape& shape, void* device_memory) {
  return describe(shape, device_memory, false);
}

CudnnGraph::Tensor CudnnGraph::temporary(const Shape& shape) { return describe(shape, nullptr, false); }

CudnnGraph::Tensor CudnnGraph::constant(float value) {
  return describe({{1, 1, 1, 1}}, &constants_.emplace_back(value), true);
}

CudnnGraph::Tensor CudnnGraph::product(Tensor left, Tensor right, Tensor result) {
  const Part function = make(CUDNN_BACKEND_MATMUL_DESCRIPTOR);
  function.set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  operations_.push_back(make(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
                            .link(CUDNN_ATTR_OPERATION_MATMUL_DESC, function.done())
                            .link(CUDNN_ATTR_OPERATION_MATMUL_ADESC, left)
                            .link(CUDNN_ATTR_OPERATION_MATMUL_BDESC, right)
                            .link(CUDNN_ATTR_OPERATION_MATMUL_CDESC, result)
                            .done());
  return result;
}

CudnnGraph::Tensor CudnnGraph::apply(const Part& function, const std::vector<Tensor>& operands, Tensor result) {
  constexpr std::array slots = {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                                CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  const Part operation = make(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function.done());
  for (size_t index = 0; index < operands.size(); ++index) operation.link(slots.at(index), operands[index]);
  operations_.push_back(operation.link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result).done());
  return result;
}

CudnnGraph::Tensor CudnnGraph::pointwise(cudnnPointwiseMode_t mode, const std::vector<Tensor>& operands, Tensor result,
                                         cudnnDataType_t arithmetic) {
  return apply(make(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                   .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
                   .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, arithmetic),
               operands, result);
}

CudnnGraph::Tensor CudnnGraph::positions(Tensor like, int64_t axis, Tensor result) {
  return apply(make(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                   .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, CUDNN_POINTWISE_GEN_INDEX)
                   .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_INT32)
                   .set(CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, axis),
               {like}, result);
}

CudnnGraph::Tensor CudnnGraph::reduce(cudnnReduceTensorOp_t mode, Tensor operand, Tensor result) {
  const Part function = make(CUDNN_BACKEND_REDUCTION_DESCRIPTOR);
  function.set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, mode)
      .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  operations_.push_back(make(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
                            .link(CUDNN_ATTR_OPERATION_REDUCTION_DESC, function.done())
                            .link(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, operand)
                            .link(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, result)
                            .done());
  return result;
}

CudnnGraph::Tensor CudnnGraph::reshape(Tensor operand, Tensor result) {
  operations_.push_back(make(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR)
                            .link(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, operand)
                            .link(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, result)
                            .done());
  return result;
}

cudnnBackendDescriptor_t CudnnGraph::choose_plan(cudnnBackendDescriptor_t graph) {
  const Part heuristic = make(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, CUDNN_HEUR_MODE_A)
      .done();
  std::array<cudnnBackendDescriptor_t, 16> choices{};
  for (cudnnBackendDescriptor_t& choice : choices) choice = make(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).handle();
  int64_t found = 0;
  check_cudnn(cudnnBackendGetAttribute(heuristic.handle(), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                       choices.size(), &found, static_cast<void*>(choices.data())),
              "choosing a kernel");
  for (int64_t index = 0; index < std::min<int64_t>(found, choices.size()); ++index) {
    const Part plan = make(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, library_.get())
        .link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, choices[index]);
    if (cudnnBackendFinalize(plan.handle()) == CUDNN_STATUS_SUCCESS) return plan.handle();
  }
  throw Unsupported("cuDNN has no kernel for it");
}

void CudnnGraph::compile() {
  plan_ = choose_plan(
      make(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
          .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, library_.get())
          .set_all(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations_.data(), operations_.size())
          .done());
  int64_t workspace_bytes = 0;
  check_cudnn(cudnnBackendGetAttribute(plan_, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, nullptr,
                                       &workspace_bytes),
              "sizing its workspace");
  workspace_ = allocate(std::max<int64_t>(workspace_bytes, 16));
  arguments_ =
      make(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .set_all(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, stored_ids_.data(), stored_ids_.size())
          .set_all(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, stored_memory_.data(),
                   stored_memory_.size())
          .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace_.get())
          .done();
}

void CudnnGraph::enqueue() const { check_cudnn(cudnnBackendExecute(library_.get(), plan_, arguments_), "running"); }

}  // namespace rackcast::kit
