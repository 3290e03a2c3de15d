#pragma once

#include <string>
#include <vector>

#include "calibrate/readers/collective_log.hpp"
#include "calibrate/readers/kernel_timing.hpp"

namespace rackcast {

// The parts of rackcast-measure's output that Rackcast uses; docs/kit.md gives each figure's meaning. One that could
// not be read is zero.
struct KitOutput {
  struct Load {
    FlopRate sustained_rate;
    std::vector<std::string> throttle_reasons;
  };
  struct Device {
    int rank = 0;
    std::string host, name;
    Watts power_limit, default_power_limit;
    Load load;
  };
  struct Collective {
    std::string scope;
    bool shares_gpu = false;  // then its times say nothing about any link
    CollectiveRun run;
  };
  struct Overlap {
    std::string operation;
    int ranks = 0, nodes = 0;
    bool shares_gpu = false;
    Seconds product_alone, product_overlapped;
  };
  struct SoakSample {
    int rank = 0;
    FlopRate rate;
  };

  bool complete = false;
  int ranks = 0, nodes = 0, gpus_per_node = 0;
  std::vector<Device> gpus;
  std::vector<KernelTiming> kernels;
  std::vector<Collective> collectives;
  std::vector<Overlap> overlap;
  std::vector<SoakSample> soak;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

bool is_kit_output(const Json& document);
KitOutput read_kit_output(const Json& document, const std::string& file);

}  // namespace rackcast
