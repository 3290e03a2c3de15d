#include "gpu/attention.hpp"

#include <cmath>
#include <limits>

#include "gpu/cudnn_graph.hpp"
#include "gpu/replay.hpp"
#include "host/text.hpp"

namespace rackcast::kit {
namespace {

/// cuDNN recognises attention by the pattern of its operations, so their order and types are not free to change.
class AttentionPasses {
 public:
  using Tensor = CudnnGraph::Tensor;

  AttentionPasses(const AttentionShape& shape, cudaStream_t stream)
      : heads_{{shape.batch, shape.heads, shape.length, shape.head_size}, CUDNN_DATA_BFLOAT16},
        scores_{{shape.batch, shape.heads, shape.length, shape.length}},
        rows_{{shape.batch, shape.heads, shape.length, 1}},
        scale_(1 / std::sqrt(static_cast<float>(shape.head_size))) {
    const size_t rows = shape.batch * shape.heads * shape.length;
    for (Buffer* buffer : {&query_, &key_, &value_, &output_, &d_query_, &d_key_, &d_value_, &d_output_}) {
      *buffer = allocate_random(rows * shape.head_size * 2, Element::bf16, stream);
    }
    log_sums_ = allocate(rows * sizeof(float));
    d_query_sum_ = allocate(rows * shape.head_size * sizeof(float));
  }

  /// O = softmax(S) V, keeping each row's log-sum-exp for the backward pass.
  void describe_forward(CudnnGraph& graph) const {
    const auto on_scores = [&](cudnnPointwiseMode_t mode, const std::vector<Tensor>& operands) {
      return graph.pointwise(mode, operands, graph.temporary(scores_));
    };
    Tensor scores =
        masked_scores(graph, graph.stored(heads_, query_.get()), graph.stored(heads_.transpose(), key_.get()));
    Tensor row_max = graph.reduce(CUDNN_REDUCE_TENSOR_MAX, scores, graph.temporary(rows_));
    Tensor powers = on_scores(CUDNN_POINTWISE_EXP, {on_scores(CUDNN_POINTWISE_SUB, {scores, row_max})});
    Tensor row_sum = graph.reduce(CUDNN_REDUCE_TENSOR_ADD, powers, graph.temporary(rows_));
    Tensor log_sum = graph.pointwise(CUDNN_POINTWISE_LOG, {row_sum}, graph.temporary(rows_));
    graph.pointwise(CUDNN_POINTWISE_ADD, {row_max, log_sum}, graph.stored(rows_, log_sums_.get()));
    Tensor weights = graph.pointwise(CUDNN_POINTWISE_DIV, {powers, row_sum}, graph.temporary(scores_.as(heads_.type)));
    graph.product(weights, graph.stored(heads_, value_.get()), graph.stored(heads_, output_.get()));
  }

  /// With P recomputed: dV = Pᵀ dO; dS = P (dO Vᵀ − rowsum(dO O)) × scale; dK = dSᵀ Q; dQ = dS K.
  void describe_backward(CudnnGraph& graph) const {
    const auto on_scores = [&](cudnnPointwiseMode_t mode, const std::vector<Tensor>& operands) {
      return graph.pointwise(mode, operands, graph.temporary(scores_));
    };
    const auto transposed = [&](Tensor square) {
      return graph.reshape(square, graph.temporary(scores_.as(heads_.type).transpose()));
    };
    const CudnnGraph::Shape wide_heads = heads_.as(CUDNN_DATA_FLOAT);
    Tensor query = graph.stored(heads_, query_.get());
    Tensor key_transposed = graph.stored(heads_.transpose(), key_.get());
    Tensor d_output = graph.stored(heads_, d_output_.get());

    Tensor terms = graph.pointwise(CUDNN_POINTWISE_MUL, {d_output, graph.stored(heads_, output_.get())},
                                   graph.temporary(wide_heads));
    Tensor row_sum = graph.reduce(CUDNN_REDUCE_TENSOR_ADD, terms, graph.temporary(rows_));
    // The pattern has a place for the share that dropout keeps.
    row_sum = graph.pointwise(CUDNN_POINTWISE_MUL, {row_sum, graph.constant(1)}, graph.temporary(rows_));

    Tensor scores = masked_scores(graph, query, key_transposed);
    scores = on_scores(CUDNN_POINTWISE_SUB, {scores, graph.stored(rows_, log_sums_.get())});
    Tensor weights = on_scores(CUDNN_POINTWISE_EXP, {scores});
    graph.product(transposed(weights), d_output, graph.stored(heads_, d_value_.get()));

    Tensor d_scores = graph.product(d_output, graph.stored(heads_.transpose(), value_.get()), graph.temporary(scores_));
    d_scores = on_scores(CUDNN_POINTWISE_SUB, {d_scores, row_sum});
    d_scores = on_scores(CUDNN_POINTWISE_MUL, {d_scores, weights});
    d_scores = on_scores(CUDNN_POINTWISE_MUL, {d_scores, graph.constant(scale_)});
    graph.product(transposed(d_scores), query, graph.stored(heads_, d_key_.get()));

    Tensor key = graph.reshape(key_transposed, graph.temporary(heads_));
    Tensor d_query = graph.product(d_scores, key, graph.stored(wide_heads, d_query_sum_.get()));
    graph.pointwise(CUDNN_POINTWISE_IDENTITY, {d_query}, graph.stored(heads_, d_query_.get()));
  }

 private:
  /// S = Q Kᵀ × scale, and minus infinity above the diagonal.
  Tensor masked_scores(CudnnGraph& graph, Tensor query, Tensor key_transposed) const {
    Tensor scores = graph.product(query, key_transposed, graph.temporary(scores_));
    scores = graph.pointwise(CUDNN_POINTWISE_MUL, {scores, graph.constant(scale_)}, graph.temporary(scores_));
    Tensor row = graph.positions(scores, 2, graph.temporary(scores_.as(CUDNN_DATA_INT32)));
    Tensor column = graph.positions(scores, 3, graph.temporary(scores_.as(CUDNN_DATA_INT32)));
    Tensor visible = graph.pointwise(CUDNN_POINTWISE_CMP_GE, {row, column},
                                     graph.temporary(scores_.as(CUDNN_DATA_BOOLEAN)), CUDNN_DATA_BOOLEAN);
    Tensor hidden = graph.constant(std::numeric_limits<float>::lowest());
    return graph.pointwise(CUDNN_POINTWISE_BINARY_SELECT, {scores, hidden, visible}, graph.temporary(scores_));
  }

  CudnnGraph::Shape heads_, scores_, rows_;
  float scale_;
  Buffer query_, key_, value_, output_, log_sums_;
  Buffer d_query_, d_key_, d_value_, d_output_, d_query_sum_;
};

}  // namespace

AttentionTimes time_attention(const AttentionShape& shape, const StopRule& rule, cudaStream_t stream) {
  const AttentionPasses passes(shape, stream);
  CudnnGraph forward(stream);
  CudnnGraph backward(stream);
  passes.describe_forward(forward);
  passes.describe_backward(backward);
  forward.compile();
  backward.compile();
  // Forward first: the backward pass reads what it leaves.
  const double forward_s = Replay(stream, [&] { forward.enqueue(); }).sustained_s(rule);
  return {forward_s, Replay(stream, [&] { backward.enqueue(); }).sustained_s(rule)};
}

std::optional<std::string> cudnn_version() {
  const size_t version = cudnnGetVersion();
  return printed("%zu.%zu.%zu", version / 10000, version / 100 % 100, version % 100);
}

}  // namespace rackcast::kit
