#include "scenarios/catalog/device_names.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

struct DeviceName {
  std::array<std::string_view, 3> parts;
  std::string_view gpu;
  GpuMatch::Fit fit = GpuMatch::exact;
  bool on_pcie = false;
};

// The first that matches, so longer names come before those that they contain.
constexpr auto device_names = std::to_array<DeviceName>({
    {{"gh200", "144"}, "gh200-141gb"},
    {{"gh200"}, "gh200"},
    {{"gb200"}, "gb200"},
    {{"gb300"}, "gb300"},
    {{"b300"}, "b300"},
    {{"b200"}, "b200"},
    {{"b100"}, "b100"},
    {{"h200", "nvl"}, "h200-nvl"},
    {{"h200"}, "h200-sxm"},
    {{"h800", "pcie"}, "h100-pcie", GpuMatch::stand_in},
    {{"h800"}, "h800-sxm"},
    {{"h100", "pcie"}, "h100-pcie"},
    {{"h100", "nvl"}, "h100-nvl"},
    {{"h100", "sxm"}, "h100-sxm"},
    {{"h100", "hbm3"}, "h100-sxm"},
    {{"h100"}, "h100-sxm", GpuMatch::likely},
    {{"a100", "pcie", "40"}, "a100-pcie-40gb"},
    {{"a100", "pcie", "80"}, "a100-pcie-80gb"},
    {{"a100", "pcie"}, "a100-pcie-80gb", GpuMatch::likely},
    {{"a100", "sxm", "40"}, "a100-sxm-40gb"},
    {{"a100", "sxm", "80"}, "a100-sxm-80gb"},
    {{"a100", "40"}, "a100-sxm-40gb", GpuMatch::likely},
    {{"a100"}, "a100-sxm-80gb", GpuMatch::likely},
    {{"a800", "pcie"}, "a100-pcie-80gb", GpuMatch::stand_in},
    {{"a800"}, "a100-sxm-80gb", GpuMatch::stand_in},
    {{"v100", "pcie", "32"}, "v100-sxm-32gb", GpuMatch::stand_in, true},
    {{"v100s"}, "v100-sxm-32gb", GpuMatch::stand_in, true},
    {{"v100", "pcie"}, "v100-sxm-16gb", GpuMatch::stand_in, true},
    {{"v100", "sxm", "32"}, "v100-sxm-32gb"},
    {{"v100", "sxm", "16"}, "v100-sxm-16gb"},
    {{"v100", "32"}, "v100-sxm-32gb", GpuMatch::likely},
    {{"v100"}, "v100-sxm-16gb", GpuMatch::likely},
    {{"l40s"}, "l40s"},
    {{"4090"}, "rtx-4090"},
    {{"pro", "6000"}, "rtx-pro-6000"},
    {{"mi300x"}, "mi300x"},
    {{"mi325x"}, "mi325x"},
    {{"mi350x"}, "mi350x"},
    {{"mi355x"}, "mi355x"},
});

// Other GPUs, too far from any in the catalog for their measurements to count as its.
constexpr auto other_devices = std::to_array<DeviceName>({
    {{"h20"}, "h100-sxm"},
    {{"mi300"}, "mi300x"},
    {{"mi250"}, "mi300x"},
    {{"mi210"}, "a100-pcie-80gb"},
    {{"mi100"}, "a100-pcie-40gb"},
    {{"a30"}, "a100-pcie-40gb"},
    {{"l40"}, "l40s"},
    {{"l20"}, "l40s"},
    {{"a40"}, "l40s"},
    {{"a6000"}, "l40s"},
    {{"6000", "ada"}, "l40s"},
    {{"a5000"}, "rtx-4090"},
    {{"3090"}, "rtx-4090"},
    {{"5090"}, "rtx-4090"},
    {{"a10"}, "rtx-4090"},
    {{"l4"}, "rtx-4090"},
    {{"p100"}, "v100-sxm-16gb"},
    {{"p40"}, "v100-sxm-16gb"},
    {{"t4"}, "v100-sxm-16gb"},
    {{"k80"}, "v100-sxm-16gb"},
    {{"k40"}, "v100-sxm-16gb"},
    {{"1080"}, "v100-sxm-16gb"},
    {{"2080"}, "v100-sxm-16gb"},
    {{"titan"}, "v100-sxm-16gb"},
    {{"rtx", "8000"}, "v100-sxm-32gb"},
    {{"rtx", "6000"}, "v100-sxm-32gb"},
});

// From the PCI ID repository, pci-ids.ucw.cz.
constexpr auto pci_gpus = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"10de:15f8", "P100 PCIe 16GB"},
    {"10de:15f9", "P100 SXM2 16GB"},
    {"10de:1db1", "V100 SXM2 16GB"},
    {"10de:1db4", "V100 PCIe 16GB"},
    {"10de:1db5", "V100 SXM2 32GB"},
    {"10de:1db6", "V100 PCIe 32GB"},
    {"10de:1db8", "V100 SXM3 32GB"},
    {"10de:1df6", "V100S PCIe 32GB"},
    {"10de:1eb8", "T4"},
    {"10de:20b0", "A100 SXM4 40GB"},
    {"10de:20b1", "A100 PCIe 40GB"},
    {"10de:20b2", "A100 SXM4 80GB"},
    {"10de:20b5", "A100 PCIe 80GB"},
    {"10de:20b7", "A30"},
    {"10de:20f1", "A100 PCIe 40GB"},
    {"10de:20f3", "A800 SXM4 80GB"},
    {"10de:20f5", "A800 PCIe 80GB"},
    {"10de:2235", "A40"},
    {"10de:2236", "A10"},
    {"10de:2237", "A10G"},
    {"10de:2321", "H100 NVL"},
    {"10de:2322", "H800 PCIe"},
    {"10de:2324", "H800"},
    {"10de:2329", "H20"},
    {"10de:2330", "H100 SXM5 80GB"},
    {"10de:2331", "H100 PCIe"},
    {"10de:2335", "H200 SXM 141GB"},
    {"10de:233b", "H200 NVL"},
    {"10de:2342", "GH200"},
    {"10de:2348", "GH200 144GB"},
    {"10de:2684", "RTX 4090"},
    {"10de:26b5", "L40"},
    {"10de:26b9", "L40S"},
    {"10de:27b8", "L4"},
    {"10de:2901", "B200"},
    {"10de:2941", "GB200"},
    {"10de:3182", "B300"},
    {"10de:31c2", "GB300"},
    {"1002:7408", "MI250X"},
    {"1002:740c", "MI250"},
    {"1002:740f", "MI210"},
    {"1002:74a1", "MI300X"},
    {"1002:74a5", "MI325X"},
});

// A number in `part` must stand whole: "a100" is not in "a1000", nor "40" in "240".
bool has_device_part(std::string_view name, std::string_view part) {
  if (part.empty()) return true;
  for (std::size_t at = name.find(part); at != std::string_view::npos; at = name.find(part, at + 1)) {
    const std::size_t end = at + part.size();
    const bool runs_on = scan::is_digit(part.back()) && end < name.size() && scan::is_digit(name[end]);
    const bool runs_back = scan::is_digit(part.front()) && at > 0 && scan::is_digit(name[at - 1]);
    if (!runs_on && !runs_back) return true;
  }
  return false;
}

template <class Table>
const DeviceName* find_device_name(const Table& table, std::string_view device) {
  const std::string lowered = scan::lower(device);
  for (const DeviceName& name : table) {
    if (std::ranges::all_of(name.parts, [&](std::string_view part) { return has_device_part(lowered, part); })) {
      return &name;
    }
  }
  return nullptr;
}

}  // namespace

std::optional<std::string> find_catalog_gpu(std::string_view device) {
  const DeviceName* name = find_device_name(device_names, device);
  return name == nullptr ? std::nullopt : std::optional(std::string(name->gpu));
}

GpuMatch match_gpu(std::string_view device) {
  if (const DeviceName* name = find_device_name(device_names, device)) {
    return {name->fit, std::string(name->gpu), name->on_pcie};
  }
  const DeviceName* other = find_device_name(other_devices, device);
  if (other == nullptr) return {};
  const bool on_pcie = other->gpu.starts_with("v100") && !has_device_part(scan::lower(device), "sxm");
  return {GpuMatch::stand_in, std::string(other->gpu), on_pcie};
}

std::string_view gpu_of_pci_id(std::string_view id) {
  for (const auto& [known, product] : pci_gpus) {
    if (known == id) return product;
  }
  return {};
}

}  // namespace rackcast
