#include "models/collectives/cliff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "models/collectives/transfers.hpp"

namespace rackcast {
namespace {

// A choice that takes this many times as long as another is a cliff.
constexpr double cliff_ratio = 1.25;

struct NcclSetting {
  const char* text;
  Tuning tuning;
};

constexpr auto nccl_settings =
    std::to_array<NcclSetting>({{"NCCL_ALGO=Ring", {Algorithm::ring, std::nullopt}},
                                {"NCCL_ALGO=Tree", {Algorithm::tree, std::nullopt}},
                                {"NCCL_ALGO=NVLSTree", {Algorithm::nvls_tree, std::nullopt}},
                                {"NCCL_ALGO=CollnetDirect", {Algorithm::collnet, std::nullopt}},
                                {"NCCL_ALGO=PAT", {Algorithm::pat, std::nullopt}},
                                {"NCCL_PROTO=Simple", {std::nullopt, Protocol::simple}},
                                {"NCCL_PROTO=LL128", {std::nullopt, Protocol::ll128}},
                                {"NCCL_PROTO=LL", {std::nullopt, Protocol::ll}}});

// Times calls as the job's own points are timed: the median over the hashes. It routes nothing until it is asked.
class CallTimer {
 public:
  CallTimer(const Group& group, const Allocation& allocation, const Tuner& tuner, std::uint64_t seed)
      : group_(group), allocation_(allocation), tuner_(tuner), seed_(seed) {}

  Seconds time(const Call& call) {
    if (draws_.empty()) {
      for (const std::uint64_t hash : hash_seeds(allocation_, seed_, static_cast<int>(group_.size()))) {
        communicator_ = draws_.emplace_back(std::make_unique<Transfers>(allocation_, tuner_, hash))->open({group_});
      }
    }
    std::vector<Seconds> times;
    times.reserve(draws_.size());
    for (const auto& draw : draws_) times.push_back(draw->make(communicator_, call).alone);
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

 private:
  const Group& group_;
  const Allocation& allocation_;
  const Tuner& tuner_;
  std::uint64_t seed_;
  std::vector<std::unique_ptr<Transfers>> draws_;
  CommunicatorId communicator_ = 0;
};

struct Cliff {
  const CollectivePoint* point = nullptr;
  const char* setting = nullptr;
  Seconds chosen, avoided;
};

}  // namespace

void warn_of_cliff(CollectiveResult& result, const CollectiveJob& job, const Group& group, const Allocation& allocation,
                   const Tuner& tuner, std::uint64_t seed) {
  if (job.tuning.algorithm || job.tuning.protocol || result.nodes < 2) return;
  const GroupShape shape = shape_of(allocation, group);
  CallTimer timer(group, allocation, tuner, seed);
  Cliff worst;
  double worst_ratio = cliff_ratio;
  for (const CollectivePoint& point : result.points) {
    if (point.algorithm == Algorithm::direct) return;
    for (const NcclSetting& setting : nccl_settings) {
      const Call call{job.operation, point.size, setting.tuning};
      const std::optional<CallMethod> method = tuner.best_allowed(shape, call);
      if (!method || (method->algorithm == point.algorithm && method->protocol == point.protocol)) continue;
      // An estimate is never above the time, so on a fabric that keeps up nothing more is routed.
      if (point.time / method->estimate <= worst_ratio) continue;
      const Cliff cliff{&point, setting.text, timer.time({job.operation, point.size, {}}), timer.time(call)};
      if (cliff.chosen / cliff.avoided <= worst_ratio) continue;
      worst = cliff;
      worst_ratio = cliff.chosen / cliff.avoided;
    }
  }
  if (worst.point == nullptr) return;
  result.warnings.push_back(
      fmt::format("NCCL picks its algorithm without knowing the fabric, which causes a cliff in speed: at {:.0f} bytes "
                  "it picks {} with {} and takes {:.1f} us, where {} would give {:.1f} us",
                  worst.point->size.value, algorithm_name(worst.point->algorithm), protocol_name(worst.point->protocol),
                  worst.chosen / microseconds(1), worst.setting, worst.avoided / microseconds(1)));
}

}  // namespace rackcast
