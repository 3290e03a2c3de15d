#include "gpu/product.hpp"

#include <cublasLt.h>

#include <array>

#include "host/text.hpp"

namespace rackcast::kit {
namespace {

constexpr size_t product_workspace_bytes = size_t{32} << 20;

struct ProductFormat {
  Precision precision;
  const char* name;
  int least_capability;
  Element element;
  size_t bits;
  cudaDataType input;
  cudaDataType output;
  cublasComputeType_t arithmetic = CUBLAS_COMPUTE_32F;
};

constexpr auto product_formats = std::to_array<ProductFormat>({
    {Precision::bf16, "bf16", 80, Element::bf16, 16, CUDA_R_16BF, CUDA_R_16BF},
    {Precision::fp16, "fp16", 0, Element::fp16, 16, CUDA_R_16F, CUDA_R_16F},
    {Precision::fp8, "fp8", 89, Element::fp8, 8, CUDA_R_8F_E4M3, CUDA_R_16BF},
#if CUDART_VERSION >= 12080
    {Precision::fp4, "fp4", 100, Element::fp4, 4, CUDA_R_4F_E2M1, CUDA_R_16BF},
#endif
    {Precision::tf32, "tf32", 80, Element::fp32, 32, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
    {Precision::fp32, "fp32", 0, Element::fp32, 32, CUDA_R_32F, CUDA_R_32F},
});

const ProductFormat& format_of(Precision precision) {
  for (const ProductFormat& format : product_formats) {
    if (format.precision == precision) return format;
  }
  throw Unsupported("this build of the kit lacks that precision");
}

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = printed("cuBLASLt error while %s: %s", doing, cublasLtGetStatusString(status));
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) throw Unsupported(message);
  throw std::runtime_error(message);
}

using MatrixLayout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

MatrixLayout column_major(cudaDataType type, int64_t rows, int64_t columns) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, type, rows, columns, rows), "describing a matrix");
  return MatrixLayout(layout);
}

}  // namespace

/// cuBLASLt is column-major, so it computes the transposed result: weights transposed, times the input.
struct Product::Plan {
  Owned<cublasLtHandle_t, cublasLtDestroy> library;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
  MatrixLayout weights, input, output;
  cublasLtMatmulHeuristicResult_t choice{};

  Plan(const ProductFormat& format, const ProductShape& shape)
      : weights(column_major(format.input, shape.k, shape.n)),
        input(column_major(format.input, shape.k, shape.m)),
        output(column_major(format.output, shape.n, shape.m)) {
    cublasLtHandle_t handle = nullptr;
    check(cublasLtCreate(&handle), "starting");
    library.reset(handle);
    cublasLtMatmulDesc_t description = nullptr;
    check(cublasLtMatmulDescCreate(&description, format.arithmetic, CUDA_R_32F), "describing a product");
    operation.reset(description);
    set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  }

  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, const Value& value) const {
    check(cublasLtMatmulDescSetAttribute(operation.get(), attribute, static_cast<const void*>(&value), sizeof(Value)),
          "describing a product");
  }

  /// Takes the library's first choice, as PyTorch does.
  void choose_kernel() {
    cublasLtMatmulPreference_t handle = nullptr;
    check(cublasLtMatmulPreferenceCreate(&handle), "choosing a kernel");
    const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> preference(handle);
    check(cublasLtMatmulPreferenceSetAttribute(handle, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &product_workspace_bytes, sizeof product_workspace_bytes),
          "choosing a kernel");
    int found = 0;
    check(cublasLtMatmulAlgoGetHeuristic(library.get(), operation.get(), weights.get(), input.get(), output.get(),
                                         output.get(), handle, 1, &choice, &found),
          "choosing a kernel");
    if (found == 0) throw Unsupported("cuBLASLt has no kernel for it");
  }
};

const char* name_of(Precision precision) { return format_of(precision).name; }

std::vector<Precision> precisions_of(const Gpu& gpu) {
  std::vector<Precision> precisions;
  for (const ProductFormat& format : product_formats) {
    if (gpu.capability >= format.least_capability) precisions.push_back(format.precision);
  }
  return precisions;
}

Product::Product(const Gpu& gpu, Precision precision, const ProductShape& shape, cudaStream_t stream)
    : stream_(stream) {
  const ProductFormat& format = format_of(precision);
  plan_ = std::make_unique<Plan>(format, shape);
  weight_bytes_ = shape.n * shape.k * format.bits / 8;
  copies_ = 1 + 2 * gpu.cache_bytes / weight_bytes_;
  weights_ = allocate_random(copies_ * weight_bytes_, format.element, stream);
  input_ = allocate_random(shape.m * shape.k * format.bits / 8, format.element, stream);
  output_ = allocate(shape.m * shape.n * (format.output == CUDA_R_32F ? 4 : 2));
  workspace_ = allocate(product_workspace_bytes);
#if CUDART_VERSION >= 12080
  if (precision == Precision::fp4) {
    // An fp8 scale for every 16 values, here all 1, with rows padded to 128.
    const size_t scale_bytes = (std::max(shape.m, shape.n) + 127) / 128 * 128 * shape.k / 16;
    scales_ = allocate(scale_bytes);
    kit::check(cudaMemsetAsync(scales_.get(), 0x38, scale_bytes, stream), "setting scales");
    plan_->set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3);
    plan_->set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3);
    plan_->set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales_.get());
    plan_->set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales_.get());
  }
#endif
  plan_->choose_kernel();
}

Product::~Product() = default;

void Product::enqueue() {
  const float one = 1;
  const float zero = 0;
  const char* weights = weights_.get() + calls_++ % copies_ * weight_bytes_;
  check(cublasLtMatmul(plan_->library.get(), plan_->operation.get(), &one, weights, plan_->weights.get(), input_.get(),
                       plan_->input.get(), &zero, output_.get(), plan_->output.get(), output_.get(),
                       plan_->output.get(), &plan_->choice.algo, workspace_.get(), product_workspace_bytes, stream_),
        "multiplying");
}

std::string cublas_version() {
  const size_t version = cublasLtGetVersion();
  return printed("%zu.%zu.%zu", version / 10000, version / 100 % 100, version % 100);
}

}  // namespace rackcast::kit
