#include "models/science/rank_grid.hpp"

#include "sim/arithmetic.hpp"

namespace rackcast::science {
namespace {

// MPI sends from the rank's own NIC.
void send_direct(Traffic& traffic, int from, int to, double bytes) {
  traffic.send(from, to, Bytes{bytes}, 1, Relay::where_needed);
}

}  // namespace

RankGrid::RankGrid(Extent sides, int domain_gpus) : sides_(sides) {
  // Each prime factor of the domain lengthens the tile's shortest side that can take it.
  for (int factor = 2; domain_gpus > 1; ++factor) {
    for (; domain_gpus % factor == 0; domain_gpus /= factor) {
      int shortest = -1;
      for (int axis = 0; axis < 3; ++axis) {
        if (sides_[axis] / tile_[axis] % factor == 0 && (shortest < 0 || tile_[axis] < tile_[shortest]))
          shortest = axis;
      }
      if (shortest >= 0) tile_[shortest] *= factor;
    }
  }
}

void RankGrid::for_each(const std::function<void(const Extent&)>& visit) const {
  for (int z = 0; z < sides_[2]; ++z) {
    for (int y = 0; y < sides_[1]; ++y) {
      for (int x = 0; x < sides_[0]; ++x) visit({x, y, z});
    }
  }
}

int RankGrid::gpu_at(const Extent& place) const {
  int tiles_before = 0;
  int within = 0;
  for (int axis = 2; axis >= 0; --axis) {
    tiles_before = tiles_before * (sides_[axis] / tile_[axis]) + place[axis] / tile_[axis];
    within = within * tile_[axis] + place[axis] % tile_[axis];
  }
  return tiles_before * tile_[0] * tile_[1] * tile_[2] + within;
}

int RankGrid::gpu_beside(Extent place, int axis, int steps) const {
  place[axis] = (place[axis] + steps + sides_[axis]) % sides_[axis];
  return gpu_at(place);
}

Extent cubic_sides(int ranks) {
  Extent best{ranks, 1, 1};
  for (const int first : divisors(ranks)) {
    for (const int second : divisors(ranks / first)) {
      const int third = ranks / first / second;
      // A box's surface is in proportion to the sum of the cuts.
      if (first >= second && second >= third && first + second + third < best[0] + best[1] + best[2]) {
        best = {first, second, third};
      }
    }
  }
  return best;
}

Route halo_route(const RankGrid& grid, std::array<double, 3> weights, bool periodic) {
  return [=](Traffic& traffic) {
    grid.for_each([&](const Extent& place) {
      const int here = grid.gpu_at(place);
      for (int axis = 0; axis < 3; ++axis) {
        const int side = grid.sides()[axis];
        if (side == 1 || (!periodic && place[axis] == side - 1)) continue;
        const int next = grid.gpu_beside(place, axis, 1);
        send_direct(traffic, here, next, weights[axis]);
        send_direct(traffic, next, here, weights[axis]);
      }
    });
  };
}

Route ring_route(const RankGrid& grid, int axis) {
  return [=](Traffic& traffic) {
    const int tile = grid.tile()[axis];
    const int tiles = grid.sides()[axis] / tile;
    grid.for_each([&](const Extent& place) {
      const int here = grid.gpu_at(place);
      if (tiles > 1) send_direct(traffic, here, grid.gpu_beside(place, axis, tile), (1 - 1.0 / tiles) / tile);
      const int within = (place[axis] + 1) % tile == 0 ? 1 - tile : 1;
      if (tile > 1) send_direct(traffic, here, grid.gpu_beside(place, axis, within), 1 - 1.0 / tile);
    });
  };
}

}  // namespace rackcast::science
