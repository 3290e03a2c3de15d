#include "host/placement.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <climits>
#include <limits>
#include <map>
#include <set>

#include "host/text.hpp"

namespace rackcast::kit {
namespace {

/// One thread launches kernels and another, NCCL's proxy, feeds the network. Both spin, so each needs a CPU.
constexpr double least_cpus_of_a_rank = 2;

/// A CPU on which three ranks may run counts as a third for each.
std::vector<double> cpus_of_ranks(const Layout& layout, const Placement& placement) {
  std::vector<double> shares(placement.cpus.size());
  for (const std::vector<int>& ranks : layout.nodes) {
    std::map<std::string, int> users;
    for (const int rank : ranks) {
      for (const std::string& cpu : split(placement.cpus[rank], ',')) ++users[cpu];
    }
    for (const int rank : ranks) {
      for (const std::string& cpu : split(placement.cpus[rank], ',')) shares[rank] += 1.0 / users[cpu];
      if (placement.cpus[rank].empty()) shares[rank] = std::numeric_limits<double>::infinity();
      shares[rank] = std::min(shares[rank], placement.cpu_quotas[rank] / static_cast<double>(ranks.size()));
    }
  }
  return shares;
}

void warn_of_few_cpus(const Layout& layout, const Placement& placement, std::vector<std::string>& warnings) {
  constexpr double rounding = 1e-6;
  const std::vector<double> shares = cpus_of_ranks(layout, placement);
  std::vector<int> starved;
  for (int rank = 0; rank < std::ssize(shares); ++rank) {
    if (shares[rank] < least_cpus_of_a_rank - rounding) starved.push_back(rank);
  }
  if (starved.empty()) return;
  const double fewest = *std::min_element(shares.begin(), shares.end());
  warnings.push_back(printed(
      "%s had only %.2g CPU%s%s, so launches and collectives may be too slow; give each rank 2 or more, with "
      "srun --cpus-per-task, mpirun --bind-to none or a container's CPU limit",
      name_ranks(starved).c_str(), fewest, fewest > 1 + rounding ? "s" : "", starved.size() > 1 ? " each" : ""));
}

void warn_of_piled_ranks(const Layout& layout, const Placement& placement, std::vector<std::string>& warnings) {
  constexpr const char* spread = "srun --ntasks-per-node N or mpirun --map-by ppr:N:node";
  for (const std::vector<int>& ranks : layout.nodes) {
    std::set<std::string> gpus;
    for (const int rank : ranks) gpus.insert(placement.gpus[rank]);
    if (gpus.size() == ranks.size()) continue;
    warnings.push_back(
        printed("%zu ranks were piled on one node and took turns on %zu GPU%s, so the collectives' times say nothing "
                "about any link; start one rank for each GPU, with %s, and let each see all of its node's GPUs",
                ranks.size(), gpus.size(), gpus.size() == 1 ? "" : "s", spread));
    return;
  }
  const std::set<std::string> gpus(placement.gpus.begin(), placement.gpus.end());
  if (gpus.size() < placement.gpus.size()) {
    warnings.emplace_back(
        "ranks of different nodes took turns on one GPU, so the collectives' times say nothing about any link; give "
        "the ranks of one machine the same --node-name");
  } else if (std::ssize(layout.nodes) < placement.allocated_nodes) {
    warnings.push_back(printed("the ranks were piled on %zu of the job's %d nodes, so %s; start them with %s",
                               layout.nodes.size(), placement.allocated_nodes,
                               layout.nodes.size() == 1 ? "the network was not measured" : "the others were idle",
                               spread));
  }
}

}  // namespace

std::string allowed_cpus() {
  // One set holds 1,024 CPUs, and the kernel refuses a mask that is shorter than its own.
  std::array<cpu_set_t, 8> sets{};
  std::string list;
  if (sched_getaffinity(0, sizeof sets, sets.data()) != 0) return list;
  for (size_t cpu = 0; cpu < sizeof sets * CHAR_BIT; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof sets, sets.data())) list.append(list.empty() ? "" : ",").append(std::to_string(cpu));
  }
  return list;
}

double cpu_quota(const std::string& cpu_max) {
  const std::vector<std::string> words = split(cpu_max.substr(0, cpu_max.find('\n')), ' ');
  if (words.size() == 2) {
    const std::optional<int> quota = whole_number(words[0], 1, INT_MAX), period = whole_number(words[1], 1, INT_MAX);
    if (quota && period) return static_cast<double>(*quota) / *period;
  }
  return std::numeric_limits<double>::infinity();
}

int allocated_nodes(const Environment& environment) {
  for (const char* name : {"SLURM_STEP_NUM_NODES", "SLURM_JOB_NUM_NODES"}) {
    if (const char* text = environment(name)) return whole_number(text, 1, INT_MAX).value_or(0);
  }
  return 0;
}

std::vector<std::string> placement_warnings(const Layout& layout, const Placement& placement) {
  std::vector<std::string> warnings;
  warn_of_piled_ranks(layout, placement, warnings);
  warn_of_few_cpus(layout, placement, warnings);
  return warnings;
}

}  // namespace rackcast::kit
