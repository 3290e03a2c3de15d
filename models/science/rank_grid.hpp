#pragma once

#include <array>
#include <functional>

#include "topologies/allocation/traffic.hpp"

namespace rackcast::science {

using Extent = std::array<int, 3>;

// Ranks on a grid of up to three axes. Each scale-up domain holds one compact tile of it, as a tuned job arranges.
class RankGrid {
 public:
  RankGrid(Extent sides, int domain_gpus);

  const Extent& sides() const { return sides_; }
  const Extent& tile() const { return tile_; }
  int ranks() const { return sides_[0] * sides_[1] * sides_[2]; }

  void for_each(const std::function<void(const Extent&)>& visit) const;
  int gpu_at(const Extent& place) const;
  // The GPU `steps` further along an axis, which wraps around.
  int gpu_beside(Extent place, int axis, int steps) const;

 private:
  Extent sides_;
  Extent tile_{1, 1, 1};
};

// Three factors of `ranks` whose boxes of a cube have the least surface, in descending order.
Extent cubic_sides(int ranks);

// Adds what goes with one byte of a transfer.
using Route = std::function<void(Traffic&)>;

// Each rank sends `weights[axis]` to both of its neighbours on each axis.
Route halo_route(const RankGrid& grid, std::array<double, 3> weights, bool periodic);
// A byte reaches every rank of each line along `axis`, round a ring whose start moves. The GPUs of a tile each take a
// part of it to the next tile, and gather the rest from one another.
Route ring_route(const RankGrid& grid, int axis);

}  // namespace rackcast::science
