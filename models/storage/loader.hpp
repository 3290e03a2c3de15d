#pragma once

#include <string>

#include "models/storage/storage.hpp"

namespace rackcast {

// The defaults describe tokenized text, which costs nothing worth counting.
struct Loader {
  Bytes bytes_per_sample;          // as stored
  Bytes decoded_bytes_per_sample;  // as sent to the GPU; 0: as stored
  double reads_per_sample = 0;     // random reads; 0 for sequential shards
  Seconds cpu_time_per_sample;     // on one core
  double cores_per_gpu = 8;
  bool prefetch = true;  // the next batch loads during this step
};

enum class LoaderLimit { storage_rate, storage_iops, loader_cores, pcie };

struct LoaderStall {
  Seconds time;       // that the GPUs wait in each step; zero where the loader keeps up
  Seconds load_time;  // of one batch
  LoaderLimit limit = LoaderLimit::storage_rate;

  // Its name in a step's breakdown: input_storage_rate, input_storage_iops, input_loader_cores or input_pcie.
  std::string part_name() const;
  // A sentence that names the cause and the key that lifts it; empty without a stall.
  std::string explanation() const;
};

// The wait that loading `samples` adds to a step that otherwise takes `step_time` on `gpus` GPUs.
LoaderStall loader_stall(const Loader& loader, const Storage& storage, const Cluster& cluster, int gpus, double samples,
                         Seconds step_time);

}  // namespace rackcast
