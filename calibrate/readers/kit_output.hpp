#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibrate/readers/collective_log.hpp"
#include "calibrate/readers/kernel_timing.hpp"

namespace rackcast {

// What rackcast-measure wrote; docs/kit.md gives each figure's meaning. One that could not be read is zero.
struct KitOutput {
  struct Load {
    FlopRate sustained_rate;
    double sm_clock_mhz = 0, temperature_c = 0;
    Watts power;
    std::vector<std::string> throttle_reasons;
  };
  struct Device {
    int rank = 0;
    std::string host, name;
    Bytes memory;
    int multiprocessors = 0;
    Watts power_limit, default_power_limit;
    Load load;
  };
  struct Launch {
    Seconds host, stream, graph, round_trip;
  };
  struct Copy {
    std::string kind;
    Bytes size;
    Seconds time;
    int from_gpu = 0, to_gpu = 0;
  };
  struct Collective {
    std::string scope;
    bool shares_gpu = false;  // then its times say nothing about any link
    CollectiveRun run;
  };
  struct Overlap {
    std::string operation, scope;
    int ranks = 0, nodes = 0;
    bool shares_gpu = false;
    Bytes size;
    Seconds product_alone, product_overlapped, collective_alone, collective_overlapped;
  };
  struct Disk {
    std::string path;
    int nodes = 0;
    bool cache_bypassed = false;
    DataRate write_rate, read_rate;
  };
  struct SoakSample {
    Seconds elapsed;
    int rank = 0;
    Load load;
  };

  bool complete = false;
  int ranks = 0, nodes = 0, gpus_per_node = 0;
  std::string nccl_version;
  std::vector<Device> gpus;
  std::vector<KernelTiming> kernels;
  std::optional<Launch> launch;
  std::vector<Copy> copies;
  std::vector<Collective> collectives;
  std::vector<Overlap> overlap;
  std::optional<Disk> storage;
  std::vector<SoakSample> soak;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

bool is_kit_output(const Json& document);
KitOutput read_kit_output(const Json& document, const std::string& file);

}  // namespace rackcast
