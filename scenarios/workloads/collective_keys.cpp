#include "scenarios/workloads/collective_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scenarios/schema/cluster_keys.hpp"

namespace rackcast {
namespace {

constexpr Range buffer_sizes{1, 0x1p40};
constexpr std::size_t most_buffer_sizes = 1'000;

struct SizeRange {
  Bytes from = kibibytes(1);
  Bytes to = gibibytes(1);
  double factor = 2;

  std::vector<Bytes> sizes() const {
    std::vector<Bytes> all;
    for (double size = from.value; size <= to.value * (1 + 1e-9) && all.size() <= most_buffer_sizes; size *= factor) {
      all.push_back({std::round(size)});
    }
    return all;
  }
};

void declare_buffer_sizes(Keys& keys, std::vector<Bytes>& sizes) {
  const Key key{"sizes", "The whole buffer, as nccl-tests counts it", "1 KiB to 1 GiB, doubling"};
  SizeRange range;
  if (keys.may_be(key, Shape::object)) {
    keys.object(key, [&](Keys& inner) {
      inner.quantity({"from", "The smallest size"}, range.from, buffer_sizes);
      inner.quantity({"to", "The largest size"}, range.to, buffer_sizes);
      inner.number({"factor", "Ratio of each size to the one before"}, range.factor, {1.01, 1e6});
      if (range.to < range.from) inner.reject("to", "it is less than from", "swap them");
    });
  }
  keys.assume(sizes, range.sizes());
  keys.list(key, sizes, [](Keys& item, Bytes& size) { item.quantity({"", "One size"}, size, {0, buffer_sizes.high}); });
  if (sizes.empty() || sizes.size() > most_buffer_sizes) {
    keys.reject("sizes", sizes.empty() ? "it is empty" : "there are too many",
                fmt::format("give from 1 to {} sizes", most_buffer_sizes));
  }
}

}  // namespace

void declare_workload(Keys& keys, CollectiveJob& job, const Cluster& cluster) {
  static const Names operations{"all_reduce", "all_gather", "reduce_scatter", "all_to_all",
                                "broadcast",  "send_recv",  "permutation"};
  static const Names algorithms{"ring", "tree", "nvls", "nvls_tree", "collnet", "pat", "direct"};
  static const Names protocols{"ll", "ll128", "simple"};
  keys.choice({"operation", "`send_recv` is to the next rank, `permutation` to a seeded random one"}, job.operation,
              operations);
  declare_buffer_sizes(keys, job.sizes);
  declare_job_gpus(keys, job.gpus, cluster);
  keys.assume(job.ranks_per_node, std::min(job.gpus, cluster.node.gpus));
  keys.count({"ranks_per_node", "GPUs of each node that take part", "all"}, job.ranks_per_node, {1, most_gpus});
  if (job.ranks_per_node > cluster.node.gpus) {
    keys.reject("ranks_per_node", "a node has fewer GPUs", fmt::format("use at most {}", cluster.node.gpus));
  }
  keys.choice({"algorithm", "`auto` is NCCL's choice; `collnet` reduces in the network's switches", {}, "auto"},
              job.tuning.algorithm, algorithms);
  keys.choice({"protocol", "`auto` is NCCL's choice", {}, "auto"}, job.tuning.protocol, protocols);
}

}  // namespace rackcast
