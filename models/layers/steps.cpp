#include "models/layers/steps.hpp"

#include <algorithm>
#include <cmath>

#include "models/compute/operators.hpp"

namespace rackcast::layers {
namespace {

double weights_in(const Projection& projection) {
  double sum = 0;
  for (const Matrix& matrix : projection.matrices) sum += matrix.inputs * matrix.outputs * matrix.count;
  return sum;
}

}  // namespace

std::vector<Matrix> Projection::products(bool joins) const {
  if (!joins || !joinable) return matrices;
  Matrix joined{matrices.front().inputs};
  for (const Matrix& matrix : matrices) joined.outputs += matrix.outputs;
  return {joined};
}

double Attend::keys_seen(double length, bool causal) const {
  const auto within = [&](double reach) { return causal ? causal_keys(length, reach) : std::min(length, reach); };
  double keys = within(window);
  if (chunked) {
    const double rest = std::fmod(length, window);
    keys = ((length - rest) * window + rest * rest) / length / (causal ? 2 : 1);
  }
  if (compression > 0) keys += within(selected > 0 ? 1.0 * selected * compression : length) / compression;
  return keys;
}

Weights LayerSteps::weights() const {
  Weights sum = vectors;
  for (const Step& step : steps) {
    if (const auto* projection = std::get_if<Projection>(&step)) sum.dense += weights_in(*projection);
    if (const auto* routed = std::get_if<Routed>(&step)) {
      sum += {routed->router.inputs * routed->router.outputs,
              (weights_in(routed->up) + weights_in(routed->down)) * routed->local};
    }
  }
  return sum;
}

}  // namespace rackcast::layers
