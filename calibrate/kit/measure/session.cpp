#include "measure/session.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "host/files.hpp"
#include "host/launcher.hpp"
#include "host/placement.hpp"
#include "host/text.hpp"

namespace rackcast::kit {
namespace {

/// Ranks with different options would run different measurements, and wait for one another in vain.
void require_same_options(const Options& options, Peers& peers) {
  std::string summary = printed("%d %a %zu %a", options.quick, options.noise, options.max_bytes, options.soak_s);
  for (const std::string& part : options.only) summary.append(" ").append(part);
  const std::vector<std::string> all = peers.exchange(summary);
  for (size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank] == all[0]) continue;
    throw UsageError(printed("rank %zu was told to measure other things than rank 0; give all the same options", rank));
  }
}

Placement gather_placement(Peers& peers, const std::vector<std::string>& gpus) {
  Placement placement{.cpus = peers.exchange(allowed_cpus()), .gpus = gpus};
  for (const std::string& limit : peers.exchange(read_start("/sys/fs/cgroup/cpu.max"))) {
    placement.cpu_quotas.push_back(cpu_quota(limit));
  }
  placement.allocated_nodes = allocated_nodes(std::getenv);
  return placement;
}

}  // namespace

Session::Session(const Options& run_options, Peers& job_peers)
    : options(run_options),
      peers(job_peers),
      node_name(options.node_name.empty() ? host_name() : options.node_name),
      layout(peers.exchange(node_name)),
      scopes(layout.scopes()),
      gpu(open_gpu(layout.local_rank(peers.rank()) % count_gpus())),
      stream_(make_stream()) {
  require_same_options(options, peers);
  const std::vector<std::string> uuids = peers.exchange(gpu.uuid);
  const auto first_user = [&](int rank) { return std::find(uuids.begin(), uuids.end(), uuids[rank]) - uuids.begin(); };
  owns_gpu_ = first_user(peers.rank()) == peers.rank();
  for (int rank = 0; rank < peers.ranks(); ++rank) shares_gpu_ = shares_gpu_ || first_user(rank) != rank;

  report.ranks = peers.ranks();
  report.nodes = static_cast<int>(layout.nodes.size());
  for (const int rank : layout.nodes[0]) report.gpus_per_node += first_user(rank) == rank ? 1 : 0;
  report.warnings = placement_warnings(layout, gather_placement(peers, uuids));
}

void Session::begin(const std::string& activity) {
  activity_ = activity;
  peers.set_activity(activity);
  peers.barrier();
}

void Session::end(const std::string& outcome) {
  show(printed("%-44s %s", activity_.c_str(), outcome.c_str()));
  save();
}

void Session::note(const std::string& sentence) {
  show(sentence);
  report.notes.emplace_back(sentence);
}

void Session::show(const std::string& line) const {
  if (peers.rank() == 0) std::fprintf(stderr, "[%4.0f s] %s\n", now_s() - start_s_, printable(line).c_str());
}

void Session::show_warnings() const {
  for (const std::string& warning : report.warnings) show("WARNING: " + warning + ".");
}

void Session::save() const {
  if (peers.rank() == 0) replace_file(options.output, report.text());
}

bool Session::attempt(bool take_part, const std::function<void()>& work) {
  std::string obstacle;
  try {
    if (take_part) work();
  } catch (const Unsupported& error) {
    obstacle = peers.ranks() == 1 ? error.what() : printed("%s (rank %d)", error.what(), peers.rank());
  }
  for (const std::string& reason : peers.exchange(obstacle)) {
    if (reason.empty()) continue;
    note(printed("Skipped %s: %s.", activity_.c_str(), reason.c_str()));
    return false;
  }
  return true;
}

}  // namespace rackcast::kit
