#include <algorithm>
#include <cmath>
#include <limits>

#include "models/science/code.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::science {
namespace {

constexpr double entry_bytes = 8;
// Published runs all but fill a GPU; HPL's authors advise 80% of a host's memory.
constexpr double gpu_fill = 0.9;
constexpr double cpu_fill = 0.8;
constexpr int gpu_block = 1024;
constexpr int cpu_block = 256;
constexpr Bytes usual_host_memory = gibibytes(128);
// With more panels than this, each one that is timed stands for those around it.
constexpr std::int64_t most_timed_panels = 2048;

// P x Q. A rank moves bytes in proportion to 2P + Q, so a count with no good factors leaves a few nodes idle.
Extent usual_process_grid(int gpus, int node_gpus) {
  // What the traffic of the best grid costs, roughly, as a share of a run.
  constexpr double traffic_share = 0.1;
  constexpr double fewest_used = 0.95;
  Extent best{1, gpus, 1};
  double least = std::numeric_limits<double>::infinity();
  for (int used = gpus; used >= fewest_used * gpus; used = (used - 1) / node_gpus * node_gpus) {
    for (const int rows : divisors(used)) {
      const int columns = used / rows;
      const double cost = 1.0 * gpus / used * (1 + traffic_share * (2 * rows + columns) / std::sqrt(8.0 * used));
      if (cost > least) continue;  // a tie goes to the squarer grid
      least = cost;
      best = {rows, columns, 1};
    }
  }
  return best;
}

// LU factorisation with partial pivoting, on blocks dealt round a grid of ranks.
class Hpl final : public Code {
 public:
  Hpl(const ScienceJob& job, const Node& node)
      : grid_(job.process_grid.empty() ? usual_process_grid(job.gpus, node.gpus)
                                       : Extent{job.process_grid[0], job.process_grid[1], 1},
              node.local_gpus()),
        host_rate_(node.gpu.host_link_rate.value > 0 ? node.gpu.host_link_rate : node.gpu.pcie_rate) {
    const Gpu& gpu = node.gpu;
    required_rate(gpu, SolverPrecision::fp64_matrix);
    const bool cpu = gpu.architecture == "cpu";
    const int block = job.block_size > 0 ? job.block_size : (cpu ? cpu_block : gpu_block);
    const double filling = std::sqrt(gpu.memory.value * (cpu ? cpu_fill : gpu_fill) * grid_.ranks() / entry_bytes);
    layout_ = {grid_.ranks(), {grid_.sides()[0], grid_.sides()[1]}, job.matrix_order, block};
    if (job.matrix_order == 0) {
      const auto order = static_cast<std::int64_t>(filling);
      layout_.matrix_order = order < block ? order : order / block * block;
    }
    const auto order = static_cast<double>(layout_.matrix_order);
    layout_.work = {order * order * (2 * order / 3 + 1.5)};
    layout_.memory = {entry_bytes * order * order / grid_.ranks()};
    layout_.capacity = gpu.memory;
    if (!cpu && layout_.memory > gpu.memory) {
      layout_.in_host = layout_.memory - gpu.memory;
      layout_.capacity += gpu.host_memory.value > 0 ? gpu.host_memory : usual_host_memory;
      // Wider panels halve the passes over what the host holds.
      if (job.block_size == 0) layout_.block_size *= 2;
    }
    layout_.fits = layout_.memory <= layout_.capacity;
  }

  const ScienceLayout& layout() const override { return layout_; }
  // A panel goes along the grid's rows, and pivot rows along its columns.
  std::vector<Route> routes() const override { return {ring_route(grid_, 1), ring_route(grid_, 0)}; }

  StepCost step(const RankSpeeds& speeds, const LinkTimes& links) const override {
    const auto panels = divide_up<std::int64_t>(layout_.matrix_order, layout_.block_size);
    const std::int64_t timed = std::min(panels, most_timed_panels);
    const double stride = static_cast<double>(panels) / static_cast<double>(timed);
    const Seconds pivot = speeds.software.column_time + reduction_latency(links, grid_.sides()[0], grid_.tile()[0]);
    Seconds updates, slowest, host, factoring, broadcasts, swaps;
    StepCost cost{.routes = {{{}, static_cast<double>(panels)}, {{}, static_cast<double>(panels)}},
                  .rounds = static_cast<double>(panels)};
    for (std::int64_t index = 0; index < timed; ++index) {
      const double before = std::floor((static_cast<double>(index) + 0.5) * stride) * layout_.block_size;
      const Panel panel = time_panel(static_cast<double>(layout_.matrix_order) - before, pivot, speeds, links);
      const Seconds wait = speeds.wait_for_slowest(panel.update, panel.update);
      const Seconds update = std::max(panel.update + wait, panel.from_host);
      // Look-ahead prepares the next panel behind this one's update, for as long as that lasts.
      const Seconds chain = panel.factoring + panel.broadcast + panel.swap;
      const double exposed = std::max(speeds.software.exposed_share, 1 - update / chain);
      updates += panel.update * stride;
      slowest += wait * stride;
      host += (update - (panel.update + wait)) * stride;
      factoring += panel.factoring * exposed * stride;
      broadcasts += panel.broadcast * exposed * stride;
      swaps += panel.swap * exposed * stride;
      cost.routes[0].bytes += panel.along_rows * stride;
      cost.routes[1].bytes += panel.along_columns * stride;
    }
    cost.parts = {{"matrix", updates},
                  {"panel_factorisation", factoring},
                  {"broadcast_traffic", broadcasts},
                  {"row_swap_traffic", swaps},
                  {"host_link", host},
                  {"slowest_gpu", slowest}};
    cost.busy = updates;
    return cost;
  }

 private:
  struct Panel {
    Seconds update, from_host, factoring, broadcast, swap;
    Bytes along_rows, along_columns;
  };

  // The most that one of `ranks` holds of that many rows or columns.
  double fullest_share(double length, int ranks) const {
    const double round = 1.0 * layout_.block_size * ranks;
    const double rounds = std::floor(length / round);
    return rounds * layout_.block_size + std::min<double>(layout_.block_size, length - rounds * round);
  }

  // With `left` columns still to be factored.
  Panel time_panel(double left, Seconds pivot, const RankSpeeds& speeds, const LinkTimes& links) const {
    const auto [grid_rows, grid_columns, flat] = grid_.sides();
    const double width = std::min<double>(layout_.block_size, left);
    const double height = fullest_share(left, grid_rows);
    const double rows = fullest_share(left - width, grid_rows);
    const double columns = fullest_share(left - width, grid_columns);
    const Bytes trailing{entry_bytes * rows * columns};
    // The product, and the triangular solve before it. The product reads and writes what it updates.
    const Seconds arithmetic = Flops{width * columns * (2 * rows + width)} / speeds.products;
    Panel panel;
    panel.update = {smooth_max(arithmetic.value, (trailing * 2 / speeds.streaming).value, speeds.sharpness)};
    // The last columns stay on the GPU, and the rest go both ways over a duplex link.
    if (layout_.in_host.value > 0) panel.from_host = (trailing - (layout_.memory - layout_.in_host)) / host_rate_;
    panel.factoring = pivot * width + Flops{height * width * width} / (speeds.products * speeds.software.panel_share);
    if (grid_columns > 1 && columns > 0) {
      panel.along_rows = {entry_bytes * height * width};
      panel.broadcast = speeds.exchange(links, 1) + links.per_byte[0] * panel.along_rows.value;
    }
    if (grid_rows > 1 && columns > 0) {
      // The pivot rows are spread down a column, and then rolled round it.
      panel.along_columns = {2 * entry_bytes * columns * width};
      panel.swap = speeds.exchange(links, grid_rows - 1) + links.per_byte[1] * panel.along_columns.value;
    }
    return panel;
  }

  RankGrid grid_;
  DataRate host_rate_;
  ScienceLayout layout_;
};

}  // namespace

std::unique_ptr<Code> make_hpl(const ScienceJob& job, const Node& node) { return std::make_unique<Hpl>(job, node); }

}  // namespace rackcast::science
