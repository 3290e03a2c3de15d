#include "models/storage/loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace rackcast {
namespace {

struct LoaderStage {
  const char* part;
  const char* cause;
  const char* remedy;
};

constexpr std::array<LoaderStage, 4> loader_stages{{
    {"input_storage_rate", "the storage's read rate", "raise storage.read_rate, or store smaller samples"},
    {"input_storage_iops", "the storage's IOPS", "raise storage.iops, or pack the samples into sequential shards"},
    {"input_loader_cores", "the loader's CPU cores", "raise loader.cores_per_gpu, or decode ahead of time"},
    {"input_pcie", "PCIe", "send smaller samples to the GPUs, or decode there"},
}};

}  // namespace

std::string LoaderStall::part_name() const { return loader_stages.at(static_cast<std::size_t>(limit)).part; }

std::string LoaderStall::explanation() const {
  if (time.value <= 0) return {};
  const LoaderStage& stage = loader_stages.at(static_cast<std::size_t>(limit));
  return fmt::format("The GPUs wait {:.3g} s a step for input, limited by {}: {}.", time.value, stage.cause,
                     stage.remedy);
}

LoaderStall loader_stall(const Loader& loader, const Storage& storage, const Cluster& cluster, int gpus, double samples,
                         Seconds step_time) {
  const StorageRates rates = storage_rates(sized_storage(storage, cluster), nodes_used(cluster, gpus));
  const Bytes decoded =
      loader.decoded_bytes_per_sample.value > 0 ? loader.decoded_bytes_per_sample : loader.bytes_per_sample;
  // Samples stream through the stages, so a batch takes as long as its slowest one.
  const std::array<Seconds, loader_stages.size()> times{
      loader.bytes_per_sample * samples / rates.read,
      Seconds{loader.reads_per_sample * samples / rates.iops},
      loader.cpu_time_per_sample * samples / (loader.cores_per_gpu * gpus),
      host_copy_time(decoded * samples, cluster, gpus),
  };
  const auto* slowest = std::max_element(times.begin(), times.end());
  const Seconds wait = loader.prefetch ? std::max(Seconds{}, *slowest - step_time) : *slowest;
  return {wait, *slowest, static_cast<LoaderLimit>(slowest - times.begin())};
}

}  // namespace rackcast
