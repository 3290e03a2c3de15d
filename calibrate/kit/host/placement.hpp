#pragma once

#include <string>
#include <vector>

#include "host/launcher.hpp"
#include "host/layout.hpp"

// A launcher's defaults can spoil a measurement without failing it. These find out whether they have.
namespace rackcast::kit {

/// The CPUs on which this process may run, as ranks exchange them: "0,1,2".
std::string allowed_cpus();

/// How many CPUs' time a cgroup's `cpu.max` allows; infinite where it sets no limit.
double cpu_quota(const std::string& cpu_max);

/// The nodes that Slurm gave this step, or else this job; 0 outside Slurm.
int allocated_nodes(const Environment& environment);

/// What each rank was given. Every list is by rank.
struct Placement {
  std::vector<std::string> cpus;
  /// Of its container, which a node's ranks are taken to share.
  std::vector<double> cpu_quotas;
  /// Any text that tells one GPU from another.
  std::vector<std::string> gpus;
  int allocated_nodes = 0;
};

/// A sentence for each fault, with its remedy. None names a host.
std::vector<std::string> placement_warnings(const Layout& layout, const Placement& placement);

}  // namespace rackcast::kit
