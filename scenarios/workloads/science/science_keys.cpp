#include "scenarios/workloads/science/science_keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/schema/cluster_keys.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_kinds_of_exchange = 8;
constexpr Range times_a_step{0, 1e7};
constexpr Range point_bytes{0, 1e12};

bool is_benchmark(std::string_view name) { return same_name(name, "hpl") || same_name(name, "hpcg"); }

void declare_halo(Keys& keys, Solver::Halo& halo) {
  keys.number({"count", "Exchanges a step"}, halo.count, times_a_step);
  keys.quantity({"bytes_per_point", "Bytes sent for each point of the halo"}, halo.bytes_per_point, point_bytes);
  keys.number({"depth", "Depth of the halo, in layers of points"}, halo.depth, {0, 1e4});
  keys.flag({"corners", "Whether a rank has 26 neighbours, and not 6"}, halo.corners);
  keys.number({"overlap", "The share that may hide behind compute"}, halo.overlap, zero_to_one);
}

void declare_transpose(Keys& keys, Solver::Transpose& transpose) {
  keys.number({"count", "Transposes a step"}, transpose.count, times_a_step);
  keys.quantity({"bytes_per_point", "Size of the whole array, divided by the solver's points"},
                transpose.bytes_per_point, point_bytes);
  keys.choice({"layout", "`pencils` exchange within rows and columns of ranks by turns, and `slabs` among all"},
              transpose.layout, {"pencils", "slabs"});
  keys.count({"ranks_per_node", "The most ranks of a node that hold the array", "all"}, transpose.ranks_per_node,
             {1, most_gpus});
  keys.number({"overlap", "The share that may hide behind compute"}, transpose.overlap, zero_to_one);
}

void declare_reduction(Keys& keys, Solver::Reduction& reduction) {
  keys.number({"count", "All-reduces a step"}, reduction.count, times_a_step);
  keys.quantity({"size", "Size of each reduction"}, reduction.size, point_bytes);
}

template <class Exchange>
void declare_exchanges(Keys& keys, const Key& key, std::vector<Exchange>& list, void (*declare)(Keys&, Exchange&)) {
  keys.list(key, list, [&](Keys& item, Exchange& exchange) {
    item.object({"", "One kind"}, [&](Keys& inner) { declare(inner, exchange); });
  });
  if (list.size() > most_kinds_of_exchange) {
    keys.reject(key.name, fmt::format("it has {} kinds", list.size()),
                fmt::format("give at most {}, each with its count", most_kinds_of_exchange));
  }
}

void declare_solver(Keys& keys, Solver& solver) {
  keys.assume(solver.name, "solver");
  keys.text({"name", "What reports call it", "that of its base or file"}, solver.name);
  // A variant's description may be laid over a benchmark's name, of which it inherits nothing.
  if (is_benchmark(solver.name)) solver.name = "solver";
  keys.number({"points", "Cells, grid points or atoms of the whole problem", required}, solver.points, {1, 1e16});
  keys.quantity({"flops_per_point", "Arithmetic for each point in one step", required}, solver.flops_per_point,
                {1e-3, 1e15});
  keys.quantity({"bytes_per_point", "Bytes read from memory and written to it for each point in one step", required},
                solver.bytes_per_point, point_bytes);
  keys.quantity({"memory_per_point", "Held in memory", "not checked"}, solver.memory_per_point, {1e-3, 1e12});
  keys.choice({"precision", "Format of its arithmetic; `fp64-matrix` is for dense products that use matrix units"},
              solver.precision, {"fp64", "fp64-matrix", "fp32"});
  keys.number({"kernels", "Kernels launched in one step; on a CPU, its parallel loops"}, solver.kernels, times_a_step);
  keys.number({"imbalance", "The busiest rank's work beyond the mean, as a share of it"}, solver.imbalance, {0, 100});
  declare_exchanges(keys, {"halos", "Exchanges with neighbouring boxes", "none"}, solver.halos, declare_halo);
  declare_exchanges(keys, {"transposes", "All-to-alls of an array, as in a 3-D FFT", "none"}, solver.transposes,
                    declare_transpose);
  declare_exchanges(keys, {"reductions", "Sums over all ranks", "none"}, solver.reductions, declare_reduction);
}

void declare_code(Keys& keys, ScienceJob& job) {
  static const Names benchmarks{"hpl", "hpcg"};
  const Key key{"code", "A benchmark, or a description of a solver", required};
  if (keys.reading()) {
    const std::string word = keys.written(key);
    const bool is_file = word.find_first_of("./") != std::string::npos;
    if (!word.empty() && !is_file && find_in_catalog("codes", word) == nullptr) {
      keys.reject("code", "there is no such code", suggest_name(word, catalog_names("codes")));
    }
    if (!is_benchmark(word) && keys.shape(key) != Shape::absent) job.code = ScienceCode::solver;
  }
  if (job.code != ScienceCode::solver) keys.choice(key, job.code, benchmarks);
  if (job.code == ScienceCode::solver || keys.describing()) {
    keys.named(key, "codes", [&](Keys& inner) { declare_solver(inner, job.solver); });
  }
}

void declare_sides(Keys& keys, const Key& key, std::vector<int>& sides, Range range) {
  if (keys.writing() && sides.empty()) return;
  keys.list(key, sides, [range](Keys& item, int& side) { item.count({"", "One side"}, side, range); });
}

void declare_hpl(Keys& keys, ScienceJob& job) {
  keys.count({"matrix_order", "N", "what fills 90% of the GPUs' memory, or 80% of the CPUs'"}, job.matrix_order);
  keys.count({"block_size", "NB", "1024 on GPUs, or 2048 where the matrix spills to the host; 256 on CPUs"},
             job.block_size, {1, 1 << 16});
  declare_sides(keys, {"process_grid", "P and Q", "Q near twice P"}, job.process_grid, {1, most_gpus});
  const std::vector<int>& grid = job.process_grid;
  if (grid.empty()) return;
  if (grid.size() != 2) {
    keys.reject("process_grid", "it is not two numbers", "give P and Q, like [2, 4]");
  } else if (std::int64_t{grid[0]} * grid[1] > job.gpus) {
    keys.reject("process_grid", fmt::format("the job has only {} processors", job.gpus),
                fmt::format("keep P x Q to at most {}", job.gpus));
  }
}

void declare_hpcg(Keys& keys, ScienceJob& job) {
  std::vector<int>& grid = job.local_grid;
  declare_sides(keys,
                {"local_grid", "Points of one rank along three axes, or one number for a cube",
                 "a cube that fills 70% of a GPU's memory, or 25% of a socket's"},
                grid, {8, 1 << 14});
  if (grid.size() == 1) grid = std::vector<int>(3, grid.front());
  if (!grid.empty() && grid.size() != 3) {
    keys.reject("local_grid", "it is neither one number nor three", "write it like [256, 256, 256]");
  }
  if (std::ranges::any_of(grid, [](int side) { return side % 8 != 0; })) {
    keys.reject("local_grid", "the multigrid halves each side three times", "use multiples of 8");
  }
}

}  // namespace

void declare_workload(Keys& keys, ScienceWorkload& workload, const Cluster& cluster) {
  ScienceJob& job = workload.job;
  declare_code(keys, job);
  declare_job_gpus(keys, job.gpus, cluster);
  keys.number(
      {"steps", "Steps in the whole run; gives its length and its cost. HPL's step is one solve", "no whole run"},
      workload.steps, {1, 1e15});
  keys.when(job.code == ScienceCode::hpl, "kind: science, code: hpl", [&](Keys& same) { declare_hpl(same, job); });
  keys.when(job.code == ScienceCode::hpcg, "kind: science, code: hpcg", [&](Keys& same) { declare_hpcg(same, job); });
  if (job.code == ScienceCode::solver && job.solver.points < job.gpus) {
    keys.reject("code", fmt::format("its {:g} points are fewer than the job's {} ranks", job.solver.points, job.gpus),
                "give the points of the whole problem, or use fewer gpus");
  }
}

}  // namespace rackcast
