#include <algorithm>
#include <cmath>

#include "models/science/code.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::science {
namespace {

// Groups that each exchange among themselves, all at once.
using Groups = std::vector<std::vector<int>>;

// Slabs are transposed among all ranks that take part. Pencils lie on a grid of two axes, and are transposed along its
// rows and its columns by turns.
std::vector<Groups> transpose_turns(const Solver::Transpose& transpose, int gpus, int node_gpus) {
  std::vector<int> ranks;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    if (transpose.ranks_per_node == 0 || gpu % node_gpus < transpose.ranks_per_node) ranks.push_back(gpu);
  }
  if (transpose.layout == Solver::Transpose::Layout::slabs) return {{ranks}};
  const std::vector<std::size_t> factors = divisors(ranks.size());
  const std::size_t width = factors[factors.size() / 2];
  Groups rows(ranks.size() / width);
  Groups columns(width);
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    rows[index / width].push_back(ranks[index]);
    columns[index % width].push_back(ranks[index]);
  }
  return {rows, columns};
}

class OwnSolver final : public Code {
 public:
  OwnSolver(const ScienceJob& job, const Node& node)
      : solver_(job.solver),
        grid_(cubic_sides(job.gpus), node.local_gpus()),
        line_({job.gpus, 1, 1}, node.local_gpus()),
        domain_gpus_(node.scale_up.domain),
        rate_(required_rate(node.gpu, job.solver.precision)),
        points_(job.solver.points / job.gpus) {
    layout_ = {job.gpus, {grid_.sides().begin(), grid_.sides().end()}};
    layout_.work = solver_.flops_per_point * solver_.points;
    layout_.memory = solver_.memory_per_point * points_ * (1 + solver_.imbalance);
    layout_.capacity = node.gpu.memory;
    layout_.fits = layout_.memory <= layout_.capacity;
    for (const Solver::Transpose& transpose : solver_.transposes) {
      turns_.push_back(transpose_turns(transpose, job.gpus, node.gpus));
    }
  }

  const ScienceLayout& layout() const override { return layout_; }

  // Halos, by the byte of the largest face; reductions; and each turn of each transpose, by the byte between two ranks.
  std::vector<Route> routes() const override {
    const Extent& sides = grid_.sides();
    const Route unused = [](Traffic& /*traffic*/) {};
    std::vector<Route> all{solver_.halos.empty()
                               ? unused
                               : halo_route(grid_, {1, 1.0 * sides[1] / sides[0], 1.0 * sides[2] / sides[0]}, true),
                           solver_.reductions.empty() ? unused : ring_route(line_, 0)};
    for (const std::vector<Groups>& turns : turns_) {
      for (const Groups& groups : turns) {
        all.emplace_back([groups](Traffic& traffic) {
          for (const std::vector<int>& group : groups) {
            if (group.size() > 1) traffic.exchange(group, Bytes{1}, Bytes{1});
          }
        });
      }
    }
    return all;
  }

  StepCost step(const RankSpeeds& speeds, const LinkTimes& links) const override {
    const Seconds arithmetic = solver_.flops_per_point * points_ / (rate_ * speeds.solver.arithmetic_share);
    const Seconds memory = solver_.bytes_per_point * points_ / (speeds.streaming * speeds.solver.memory_share);
    const Seconds compute{smooth_max(arithmetic.value, memory.value, speeds.sharpness)};
    const Seconds imbalance = compute * solver_.imbalance;
    StepCost cost{.routes = std::vector<StepCost::Use>(links.per_byte.size()), .busy = compute};
    // Traffic that may overlap shares one budget of compute to hide behind.
    Seconds cover = compute;
    const auto exposed = [&cover](Seconds time, double overlap) {
      const Seconds hidden = std::min(cover, time * overlap);
      cover -= hidden;
      return time - hidden;
    };
    const auto transfer = [&](std::size_t route, Bytes size, double count) {
      cost.routes[route].bytes += size * count;
      cost.routes[route].transfers += count;
      return links.per_byte[route] * size.value * count;
    };

    Seconds halos, transposes, reductions;
    for (const Solver::Halo& halo : solver_.halos) {
      const Seconds latency = speeds.exchange(links, neighbours(halo)) * halo.count;
      halos += exposed(latency + transfer(0, largest_face(halo), halo.count), halo.overlap);
    }
    for (const Solver::Reduction& reduction : solver_.reductions) {
      if (grid_.ranks() == 1) break;
      // A reduce-scatter and an all-gather.
      reductions += transfer(1, reduction.size * 2, reduction.count) +
                    speeds.reduction(links, grid_.ranks(), domain_gpus_) * reduction.count;
    }
    std::size_t route = 2;
    for (std::size_t index = 0; index < turns_.size(); ++index) {
      const Solver::Transpose& transpose = solver_.transposes[index];
      const double count = transpose.count / static_cast<double>(turns_[index].size());
      for (const Groups& groups : turns_[index]) {
        const auto members = static_cast<double>(groups.front().size());
        const Bytes held = transpose.bytes_per_point * solver_.points / (members * static_cast<double>(groups.size()));
        const Seconds latency = speeds.exchange(links, members - 1) * count;
        transposes += exposed(latency + transfer(route++, held / members, count), transpose.overlap);
      }
    }
    cost.parts = {{arithmetic > memory ? "arithmetic" : "memory_passes", compute},
                  {"host", speeds.software.kernel_time * solver_.kernels},
                  {"halo_traffic", halos},
                  {"transpose_traffic", transposes},
                  {"reduction_traffic", reductions},
                  {"imbalance", imbalance},
                  {"slowest_gpu", speeds.wait_for_slowest(arithmetic, compute + imbalance)}};
    return cost;
  }

 private:
  double neighbours(const Solver::Halo& halo) const {
    double faces = 0;
    double block = 1;
    for (const int side : grid_.sides()) {
      faces += std::min(side - 1, 2);
      block *= std::min(side, 3);
    }
    return halo.corners ? block - 1 : faces;
  }

  // What a rank sends through its largest face. Edges and corners travel with the faces.
  Bytes largest_face(const Solver::Halo& halo) const {
    double faces = 0;
    double padded = 1;
    for (const int side : grid_.sides()) {
      const double length = std::cbrt(solver_.points) / side;
      faces += side > 1 ? 2 * points_ / length : 0;
      padded *= length + (side > 1 ? 2 * halo.depth : 0);
    }
    if (faces == 0) return {};
    const double layers = halo.corners ? (padded - points_) / faces : halo.depth;
    return halo.bytes_per_point * layers * points_ / (std::cbrt(solver_.points) / grid_.sides()[0]);
  }

  Solver solver_;
  RankGrid grid_, line_;
  int domain_gpus_;
  FlopRate rate_;
  double points_;                           // of a mean rank
  std::vector<std::vector<Groups>> turns_;  // by transpose
  ScienceLayout layout_;
};

}  // namespace

std::unique_ptr<Code> make_solver(const ScienceJob& job, const Node& node) {
  return std::make_unique<OwnSolver>(job, node);
}

}  // namespace rackcast::science
