#include "models/training/work/optimizer.hpp"

#include <algorithm>

#include "models/training/work/linear.hpp"

namespace rackcast::training {
namespace {

// Of fp32 Adam's traffic. It reads a gradient twice and rewrites it to clip, and reads and writes a weight and two
// moments: 40 bytes. In bf16 those are 24, and with one momentum 32.
constexpr double bf16_adam_traffic = 24.0 / 40;
constexpr double muon_traffic = 32.0 / 40;

constexpr int newton_schulz_rounds = 5;

// Megatron-Bridge's guide to CPU offloading has a step 3.2 s longer for 15.3 GB of moments, copies included.
constexpr Seconds host_adam_time{1.5e-9};

// Each round forms the Gram matrix on the shorter side, squares it, and multiplies the result into the matrix.
Seconds orthogonalise(const Operators& operators, const layers::Projection& projection) {
  Seconds time;
  for (const layers::Matrix& matrix : projection.matrices) {
    const auto [shorter, longer] = std::minmax(matrix.inputs, matrix.outputs);
    const ProductTime round = operators.product({shorter, shorter, longer}) +
                              operators.product({shorter, shorter, shorter}) +
                              operators.product({shorter, longer, shorter});
    time += round.sustained * newton_schulz_rounds * matrix.count;
  }
  return time;
}

// Muon deals whole matrices to the ranks that share them. The tables stay with Adam.
Seconds muon_products(const JobSetup& setup, const RankShare& share, const BlockCounts& stage) {
  const bool dealt = share.plan.zero > 0;
  Seconds time;
  stage.each([&](Block block, int count) {
    if (!block.is_layer()) return;
    for (const layers::Step& step : share.steps(block).steps) {
      if (const auto* projection = std::get_if<layers::Projection>(&step)) {
        time += orthogonalise(setup.operators, *projection) * count / (dealt ? share.dense_shards : 1);
      } else if (const auto* routed = std::get_if<layers::Routed>(&step)) {
        const Seconds one = orthogonalise(setup.operators, routed->up) + orthogonalise(setup.operators, routed->down);
        time += one * routed->local * count / (dealt ? share.expert_shards : 1);
      }
    }
  });
  return time;
}

}  // namespace

PartTimes optimizer_step(const JobSetup& setup, const RankShare& share, const BlockCounts& stage) {
  const Trainer& trainer = setup.trainer;
  const TrainingSoftware& software = setup.job.software;
  const Weights trained = share.trained(stage);
  const double updated = share.plan.zero == 0 ? trained.total() : share.sharded(trained);
  PartTimes times;

  Bytes moved;
  if (share.plan.offload.has(Offloaded::optimizer)) {
    const Bytes copied{updated * (trainer.gradient_bytes + (trainer.master_weights ? share.value_bytes : 4))};
    times[Part::offload] =
        copied / host_link_rate(setup.operators.gpu()) + host_adam_time * updated / software.host_speed;
  } else {
    const double traffic = software.optimizer == Optimizer::adam
                               ? 1
                               : (software.optimizer == Optimizer::muon ? muon_traffic : bf16_adam_traffic);
    moved = {updated * trainer.fitted.optimizer_bytes * traffic};
  }
  // Megatron's gradient buffer is cleared, and scaled before it is reduced.
  if (trainer.master_weights && share.reduce_period == ShardPeriod::step) {
    moved += Bytes{trained.total() * 3 * trainer.gradient_bytes};
  }
  if (share.narrow && trainer.keeps_narrow_weights && !setup.job.lora) {
    // Weights that travel in fp8 are cast by the rank that updates them, and only transposed by the others.
    const double all = trained.total();
    moved += Bytes{trainer.gathers_narrow_weights ? updated * cast_bytes(share) + all * 2 * share.narrow_bytes()
                                                  : all * cast_bytes(share)};
  }
  times[Part::optimizer] = setup.operators.stream(moved, 20);
  if (software.optimizer == Optimizer::muon && !setup.job.lora)
    times[Part::optimizer] += muon_products(setup, share, stage);
  const bool graphed = trainer.graphs == CudaGraphs::step;
  times[Part::host] =
      (graphed ? std::min(trainer.fitted.graphed_step_gap, trainer.fitted.step_gap) : trainer.fitted.step_gap) /
      software.host_speed;
  return times;
}

}  // namespace rackcast::training
