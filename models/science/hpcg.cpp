#include <algorithm>
#include <array>
#include <cmath>

#include "models/science/code.hpp"
#include "sim/arithmetic.hpp"

// The counts follow hpcg-benchmark/hpcg@114602d.

namespace rackcast::science {
namespace {

// One level of the multigrid, each half as fine as the last along every axis.
struct Level {
  double sweeps;    // of Gauss-Seidel, one way
  double products;  // of the matrix and a vector
  double halos;
};
// Each level smooths both ways before and after its residual, and the coarsest only once. The finest also has the
// product of conjugate gradients.
constexpr std::array<Level, 4> levels{{{4, 2, 4}, {4, 1, 3}, {4, 1, 3}, {2, 0, 1}}};
constexpr double row_nonzeros = 27;
constexpr double row_vector_bytes = 16;
// Three updates of a vector and three dot products, one of them a norm.
constexpr double vector_flops = 12;
constexpr double vector_bytes = 3 * 24 + 2 * 16 + 8;
constexpr double vector_kernels = 6;
constexpr double dot_products = 3;
// A parallel sweep takes the stencil's eight colours in turn.
constexpr double colours = 8;
// An estimate of what the reference code holds for each fine point, on all levels.
constexpr double held_bytes = 715;
// As NVIDIA's sizes fill a GPU, and the least that the rules allow.
constexpr double gpu_grid_fill = 0.7;
constexpr double cpu_grid_fill = 0.25;
constexpr int coarsest_step = 8;
// The rating charges for set-up, and for the further iterations that a reordered smoother needs. On JUWELS Booster they
// took 2% of it on 4 ranks, and 7 to 9% on 8 to 2,048 (FZJ-JSC/jubench-hpcg@aa68be1).
constexpr double set_up_share = 0.02;
constexpr double extra_iterations_share = 0.06;
constexpr int ranks_that_converge_slower = 8;

// Conjugate gradients on a 27-point stencil, with a multigrid preconditioner.
class Hpcg final : public Code {
 public:
  Hpcg(const ScienceJob& job, const Node& node)
      : grid_(cubic_sides(job.gpus), node.local_gpus()),
        domain_gpus_(node.scale_up.domain),
        rate_(required_rate(node.gpu, SolverPrecision::fp64)) {
    const Gpu& gpu = node.gpu;
    layout_ = {job.gpus, {grid_.sides().begin(), grid_.sides().end()}};
    layout_.local_grid = job.local_grid;
    if (job.local_grid.empty()) {
      const double fill = gpu.architecture == "cpu" ? cpu_grid_fill : gpu_grid_fill;
      const auto side = static_cast<int>(std::cbrt(gpu.memory.value * fill / held_bytes));
      layout_.local_grid.assign(3, std::max(1, side / coarsest_step) * coarsest_step);
    }
    for (const int side : layout_.local_grid) points_ *= side;
    double flops = vector_flops;
    double fineness = 1;
    for (const Level& level : levels) {
      flops += 2 * row_nonzeros * (level.sweeps + level.products) * fineness;
      fineness /= 8;
    }
    layout_.work = {flops * points_ * job.gpus};
    layout_.memory = {held_bytes * points_};
    layout_.capacity = gpu.memory;
    layout_.fits = layout_.memory <= layout_.capacity;
  }

  const ScienceLayout& layout() const override { return layout_; }

  // A byte of it is one of the largest face's.
  std::vector<Route> routes() const override {
    const std::vector<int>& sides = layout_.local_grid;
    const double least = std::ranges::min(sides);
    return {halo_route(grid_, {least / sides[0], least / sides[1], least / sides[2]}, false)};
  }

  StepCost step(const RankSpeeds& speeds, const LinkTimes& links) const override {
    const auto roofline = [&](double flops, double bytes) {
      return Seconds{smooth_max(flops / rate_.value, bytes / speeds.streaming.value, speeds.sharpness)};
    };
    double neighbours = 1;
    for (const int side : grid_.sides()) neighbours *= std::min(side, 3);
    Seconds sweeps, halos;
    double kernels = vector_kernels;
    double points = points_;
    Bytes face{8 * points_ / std::ranges::min(layout_.local_grid)};
    StepCost cost{.routes = {{}}};
    for (const Level& level : levels) {
      const double rows = points * (level.sweeps + level.products);
      sweeps +=
          roofline(rows * 2 * row_nonzeros, rows * (row_nonzeros * speeds.software.nonzero_bytes + row_vector_bytes));
      kernels += level.sweeps * colours + level.products;
      halos += (speeds.exchange(links, neighbours - 1) + links.per_byte[0] * face.value) * level.halos;
      cost.routes[0].bytes += face * level.halos;
      cost.routes[0].transfers += level.halos;
      points /= 8;
      face = face / 4;
    }
    const Seconds vectors = roofline(points_ * vector_flops, points_ * vector_bytes);
    const Seconds reduction = speeds.reduction(links, grid_.ranks(), domain_gpus_);
    // A nonzero's two operations outlast its bytes only where FP64 has been cut back.
    const bool short_of_flops = Flops{2} / rate_ > Bytes{speeds.software.nonzero_bytes} / speeds.streaming;
    cost.parts = {{short_of_flops ? "arithmetic" : "sparse_passes", sweeps},
                  {"vector_passes", vectors},
                  {"host", speeds.software.kernel_time * kernels},
                  {"halo_traffic", halos},
                  {"reduction_traffic", reduction * dot_products},
                  {"slowest_gpu", speeds.wait_for_slowest({}, sweeps + vectors)}};
    const double charged = set_up_share + (grid_.ranks() >= ranks_that_converge_slower ? extra_iterations_share : 0);
    cost.parts.push_back({"set_up_and_extra_iterations", cost.total() * charged});
    cost.busy = (sweeps + vectors) * (1 + charged);
    return cost;
  }

 private:
  RankGrid grid_;
  int domain_gpus_;
  FlopRate rate_;
  double points_ = 1;  // of one rank
  ScienceLayout layout_;
};

}  // namespace

std::unique_ptr<Code> make_hpcg(const ScienceJob& job, const Node& node) { return std::make_unique<Hpcg>(job, node); }

}  // namespace rackcast::science
