#pragma once

#include <string_view>
#include <vector>

#include "models/profile.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// The meaning of each member stands beside its bounds in parameters.cpp.

struct Fp64Parameters {
  double product_share = 0;
};

// GPUs have one set, and CPUs another.
struct ScienceParameters {
  Seconds kernel_time, message_time, peer_time, column_time;
  double panel_share = 0, exposed_share = 0;
  double nonzero_bytes = 0;
};

struct SolverParameters {
  double arithmetic_share = 0, memory_share = 0;
};

// Begins the name of each of these parameters. None of them moves the time of a link.
inline constexpr std::string_view science_home = "science";

Fp64Parameters fp64_parameters(const Profile& profile, const Gpu& gpu);
ScienceParameters science_parameters(const Profile& profile, const Gpu& gpu);
SolverParameters solver_parameters(const Profile& profile);
// Whether a run of the user's own solver has been fitted.
bool knows_solver(const Profile& profile);
void list_science_parameters(std::vector<Parameter>& parameters);

}  // namespace rackcast
