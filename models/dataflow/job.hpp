#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/compute/precision.hpp"

namespace rackcast {

// What a stage does to one item. The same description is timed on a CPU core and on a GPU.
struct ItemWork {
  Flops matrix;
  double parameters = 0;  // that the products read, once for a batch
  int layers = 1;         // products that share the work and the parameters
  Precision precision = Precision::bf16;
  Flops vector;
  Bytes streamed;                   // through the processor's memory
  double branchy_instructions = 0;  // scalar, with branches that depend on the data
  int paths = 32;                   // through that code, among 32 neighbouring threads
  double serial_instructions = 0;   // that the items of a batch must run one after another
  double lookups = 0;               // random reads of memory
  double threads = 1;               // that can share one item's branchy work and lookups
  int kernels = 1;                  // launched on a GPU for a batch, besides the products
};

enum class StageSite { processor, host };
enum class ServiceTimes { fixed, exponential };

inline constexpr std::string_view default_pool = "cluster";

struct DataflowStage {
  std::string name;
  std::string pool{default_pool};
  StageSite site = StageSite::processor;
  int workers = 0;  // the most cores or GPUs that it may hold at once; 0: all
  int batch = 1;
  Seconds batch_wait;  // how long an item may wait for its batch to fill
  ServiceTimes service = ServiceTimes::fixed;

  // A measurement, of either form, replaces `work`.
  std::optional<Seconds> service_time;  // of one item on one worker
  std::optional<double> items_per_s;    // of one GPU or socket
  ItemWork work;

  Bytes input, output;  // of an item
  Bytes shuffled;       // of an item, sent to a random processor of the pool
  Bytes storage_bytes;
  double storage_reads = 0;
  Bytes state;  // tables and indexes, shared out among the pool's processors
};

struct DataflowPool {
  Cluster cluster;
  std::optional<double> usd_per_gpu_hour;
};

enum class DataflowSource { memory, network };

struct DataflowJob {
  std::string item = "items";  // what is counted, in the plural
  std::vector<DataflowStage> stages;
  std::map<std::string, DataflowPool, std::less<>> pools;  // besides the scenario's cluster
  Node host;                                               // the CPU sockets of a GPU node
  DataflowSource source = DataflowSource::memory;
  // Poisson arrivals, at a rate or at a share of the capacity. With neither, items are always waiting.
  std::optional<double> items_per_s;
  std::optional<double> load_share;
  std::optional<double> items;  // of the whole run
};

inline bool is_cpu(const Gpu& processor) { return processor.architecture == "cpu"; }

}  // namespace rackcast
