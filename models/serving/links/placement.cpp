#include "models/serving/links/placement.hpp"

#include <optional>

#include "topologies/allocation/allocation.hpp"

namespace rackcast {
namespace {

// Hands out the GPUs of each domain from its first on.
class DomainFiller {
 public:
  // Without `by_domain`, all the GPUs count as one.
  DomainFiller(const Allocation& allocation, bool by_domain) {
    for (int gpu = 0; gpu < allocation.cluster().gpus(); ++gpu) {
      const bool opens = gpu == 0 || (by_domain && allocation.domain_of(gpu) != allocation.domain_of(gpu - 1));
      if (opens) free_.push_back({gpu, gpu});
      free_.back().end = gpu + 1;
    }
  }

  bool place(const ServingPlan& pool, std::vector<int>& firsts) {
    const int size = pool.replica_gpus();
    for (Free& domain : free_) {
      for (; std::ssize(firsts) < pool.replicas && domain.end - domain.first >= size; domain.first += size) {
        firsts.push_back(domain.first);
      }
    }
    return std::ssize(firsts) == pool.replicas;
  }

 private:
  struct Free {
    int first, end;
  };
  std::vector<Free> free_;
};

std::optional<ReplicaPlaces> fill_domains(const ServingPlan& plan, const Allocation& allocation, bool by_domain) {
  const ServingPlan prefill = plan.prefill_pool();
  const ServingPlan decoding = plan.decoding_pool();
  DomainFiller filler(allocation, by_domain);
  ReplicaPlaces places;
  const bool placed = prefill.replica_gpus() >= decoding.replica_gpus()
                          ? filler.place(prefill, places.prefill) && filler.place(decoding, places.decoding)
                          : filler.place(decoding, places.decoding) && filler.place(prefill, places.prefill);
  return placed ? std::optional(places) : std::nullopt;
}

}  // namespace

ReplicaPlaces place_replicas(const ServingPlan& plan, const Allocation& allocation) {
  if (std::optional<ReplicaPlaces> places = fill_domains(plan, allocation, true)) return *places;
  return fill_domains(plan, allocation, false).value();
}

}  // namespace rackcast
