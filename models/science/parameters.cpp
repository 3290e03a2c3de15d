#include "models/science/parameters.hpp"

#include "models/parameter_table.hpp"

namespace rackcast {
namespace {

constexpr const char* solver_home = "science.solver";

const ParameterTable<Fp64Parameters>& fp64_table() {
  using P = Fp64Parameters;
  // Estimates. Hopper and CDNA 3 meet their power caps far below their matrix rates, as they do in bf16.
  static const ParameterTable<P> table{{{&P::product_share,
                                         "product_share",
                                         "share",
                                         {0.1, 1, 0.15},
                                         "sustained rate of FP64 products, as a share of the datasheet's"}},
                                       {{"science.volta", {0.9}},
                                        {"science.ampere", {0.9}},
                                        {"science.ada", {0.9}},
                                        {"science.hopper", {0.75}},
                                        {"science.blackwell", {0.9}},
                                        {"science.cdna3", {0.5}},
                                        {"science.cdna4", {0.9}},
                                        {"science.cpu", {0.9}}}};
  return table;
}

const ParameterTable<ScienceParameters>& processor_table() {
  using P = ScienceParameters;
  // Estimates, but for a nonzero's 12 bytes: its value and its column.
  static const ParameterTable<P> table{
      {{&P::kernel_time, "kernel_time", {0.2, 100, 0.3}, "time to start and finish a kernel, or a loop over the cores"},
       {&P::message_time, "message_time", {0.2, 500, 0.3}, "time to pack, post and await one MPI exchange"},
       {&P::peer_time, "peer_time", {0.05, 50, 0.3}, "time that each peer adds to an MPI exchange"},
       {&P::column_time, "column_time", {0.5, 500, 0.7}, "time to find, swap and scale by one pivot within a rank"},
       {&P::panel_share,
        "panel_share",
        "share",
        {0.01, 1, 0.3},
        "rate of a panel's narrow products, relative to wide ones"},
       {&P::exposed_share,
        "exposed_share",
        "share",
        {0.01, 1, 0.7},
        "share of HPL's panels, broadcasts and swaps that look-ahead never hides"},
       {&P::nonzero_bytes, "nonzero_bytes", "bytes", {4, 40, 0.2}, "memory traffic for each nonzero of a sparse pass"}},
      {{.name = "science.gpu",
        .priors = {microseconds(5), microseconds(15), microseconds(1), microseconds(15), 0.25, 0.25, 12},
        .within = std::string(science_home)},
       {.name = "science.cpu",
        .priors = {microseconds(2), microseconds(2), microseconds(0.3), microseconds(5), 0.25, 0.25, 12},
        .within = std::string(science_home)}}};
  return table;
}

const ParameterTable<SolverParameters>& solver_table() {
  using P = SolverParameters;
  static const ParameterTable<P> table{
      {{&P::arithmetic_share,
        "arithmetic_share",
        "share",
        {0.001, 1, 0.5},
        "share of the datasheet's FLOP rate that the solver's kernels reach"},
       {&P::memory_share,
        "memory_share",
        "share",
        {0.001, 10, 0.5},
        "share of the streaming rate that the solver's kernels reach; above 1 where caches serve some of the stated "
        "bytes"}},
      {{.name = solver_home, .priors = {0.4, 0.8}, .within = std::string(science_home)}}};
  return table;
}

}  // namespace

Fp64Parameters fp64_parameters(const Profile& profile, const Gpu& gpu) {
  return fp64_table().resolve(profile, "science." + gpu.architecture);
}

ScienceParameters science_parameters(const Profile& profile, const Gpu& gpu) {
  return processor_table().resolve(profile, gpu.architecture == "cpu" ? "science.cpu" : "science.gpu");
}

SolverParameters solver_parameters(const Profile& profile) { return solver_table().resolve(profile, solver_home); }

bool knows_solver(const Profile& profile) {
  const auto first = profile.values.lower_bound(solver_home);
  return first != profile.values.end() && first->first.starts_with(solver_home);
}

void list_science_parameters(std::vector<Parameter>& parameters) {
  fp64_table().list(parameters);
  processor_table().list(parameters);
  solver_table().list(parameters);
}

}  // namespace rackcast
