#pragma once

#include <optional>
#include <string>
#include <string_view>

// From the names that drivers, Slurm sites and PCI give a GPU, to the catalog's.
namespace rackcast {

std::optional<std::string> find_catalog_gpu(std::string_view device);

struct GpuMatch {
  enum Fit {
    exact,
    likely,    // the name leaves the memory or the board open
    stand_in,  // the catalog lacks this GPU, and `gpu` is the nearest that it has
    unknown    // `gpu` is empty
  };
  Fit fit = unknown;
  std::string gpu;
  bool on_pcie = false;  // the real one has no NVLink board, whatever `gpu` has
};
GpuMatch match_gpu(std::string_view device);

// The product with this vendor and device identifier, as "10de:2330"; empty for one that is not listed.
std::string_view gpu_of_pci_id(std::string_view id);

}  // namespace rackcast
