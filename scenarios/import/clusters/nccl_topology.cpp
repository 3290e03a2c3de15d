#include "scenarios/import/clusters/nccl_topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>
#include <set>

#include "scenarios/catalog/device_names.hpp"
#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::size_t largest_xml = 4 << 20;
constexpr int deepest_xml = 64;

struct XmlPlace {
  std::string host;
  int numa_node = 0;
  int top_switch = 0;  // 0: straight on its socket
};

struct XmlDevice {
  XmlPlace place;
  pugi::xml_node pci, own;  // either may be empty; `own` is the <gpu> or <nic>
};

struct XmlPort {
  const XmlDevice* nic = nullptr;
  pugi::xml_node net;  // empty where the file has only the PCI device
};

std::string xml_value(pugi::xml_node node, const char* name) {
  return scan::lower(scan::trim(node.attribute(name).value()));
}

std::string pci_class(pugi::xml_node pci) { return scan::excerpt(xml_value(pci, "class").substr(0, 6)); }

std::string pci_identifier(pugi::xml_node pci) {
  const std::string vendor = xml_value(pci, "vendor"), device = xml_value(pci, "device");
  if (vendor.size() != 6 || device.size() != 6 || vendor == "0x0000") return {};
  return fmt::format("{}:{}", vendor.substr(2), device.substr(2));
}

// A server's own display adapter has a GPU's class too.
bool is_gpu_device(pugi::xml_node pci) {
  const std::string kind = pci_class(pci), id = pci_identifier(pci);
  const bool gpu_maker = id.starts_with("10de") || id.starts_with("1002");
  return pci.child("gpu") || kind == "0x0302" || (kind.starts_with("0x03") && (gpu_maker || id.empty())) ||
         (kind == "0x1200" && gpu_maker);
}

class XmlWalker {
 public:
  explicit XmlWalker(NcclTopology& topology) : topology_(topology) {}

  void walk(pugi::xml_node parent, const XmlPlace& above, int depth) {
    if (depth > deepest_xml) {
      refuse({}, {}, fmt::format("its elements nest over {} deep", deepest_xml), "give the file as NCCL reads it");
    }
    for (const pugi::xml_node node : parent.children()) {
      const std::string_view name = node.name();
      XmlPlace place = above;
      if (name == "cpu") place = {xml_value(node, "host_hash"), ++topology_.numa_nodes};
      const pugi::xml_node pci = std::string_view(parent.name()) == "pci" ? parent : pugi::xml_node();
      if (name == "pci") add_pci(node, place);
      if (name == "gpu") gpus.push_back({place, pci, node});
      if (name == "nic") nics.push_back({place, pci, node});
      walk(node, place, depth + 1);
    }
  }

  std::vector<XmlDevice> gpus, nics;

 private:
  void add_pci(pugi::xml_node pci, XmlPlace& place) {
    const std::string kind = pci_class(pci);
    if (!kind.empty()) ++topology_.pci_classes[kind];
    if (pci.child("pci")) {
      if (place.top_switch == 0) place.top_switch = ++switches_;
    } else if (is_gpu_device(pci)) {
      if (!pci.child("gpu")) gpus.push_back({place, pci});
    } else if (kind.starts_with("0x02") && !pci.child("nic")) {
      nics.push_back({place, pci});
    }
  }

  NcclTopology& topology_;
  int switches_ = 0;
};

// NCCL may list two ports both apart and fused, as "mlx5_0+mlx5_1".
std::vector<XmlPort> ports_of(const std::vector<XmlDevice>& nics) {
  std::vector<XmlPort> ports;
  std::set<std::string> fused;
  for (const XmlDevice& nic : nics) {
    if (!nic.own.child("net")) ports.push_back({&nic});
    for (const pugi::xml_node net : nic.own.children("net")) {
      ports.push_back({&nic, net});
      std::string_view name = net.attribute("name").value();
      if (!scan::contains(name, "+")) continue;
      while (!name.empty()) fused.emplace(scan::take_until(name, '+'));
    }
  }
  std::erase_if(ports, [&](const XmlPort& port) { return fused.contains(port.net.attribute("name").value()); });
  return ports;
}

double megabits_of(const XmlPort& port) {
  constexpr double fastest = 1e8;
  return std::clamp(scan::number(xml_value(port.net, "speed")).value_or(0), 0.0, fastest);
}

std::string technology_of(const XmlPort& port) {
  const std::string id = pci_identifier(port.nic->pci), name = xml_value(port.net, "name");
  if (id.starts_with("1d0f:efa") || name.starts_with("rdmap")) return "efa";
  if (name.starts_with("cxi") || name.starts_with("hsn")) return "slingshot";
  if (pci_class(port.nic->pci) == "0x0207" || name.starts_with("ibp")) return "infiniband";
  if (pci_class(port.nic->pci) == "0x0208") return "omnipath";
  // NCCL's socket transport numbers its ports 0.
  if (xml_value(port.net, "port") == "0") return "tcp";
  return pci_class(port.nic->pci) == "0x0200" && (id.starts_with("15b3") || port.net) ? "roce" : "";
}

// A job's traffic takes the ports on a GPU's PCIe switch, if there are any, and of those the fastest.
void find_compute_ports(NcclTopology& topology, const std::vector<XmlDevice>& gpus,
                        const std::vector<XmlDevice>& nics) {
  std::vector<XmlPort> ports = ports_of(nics);
  std::set<int> switches;
  for (const XmlDevice& gpu : gpus) switches.insert(gpu.place.top_switch);
  const auto far = [&](const XmlPort& port) {
    return port.nic->place.top_switch == 0 || !switches.contains(port.nic->place.top_switch);
  };
  if (!std::ranges::all_of(ports, far)) std::erase_if(ports, far);
  if (ports.empty()) return;
  const double fastest = megabits_of(std::ranges::max(ports, {}, megabits_of));
  const auto slower = std::erase_if(ports, [&](const XmlPort& port) { return megabits_of(port) < fastest; });
  if (slower > 0) {
    topology.warnings.push_back(fmt::format("{} slower than the fastest, and taken to serve storage or management",
                                            so_many(static_cast<std::int64_t>(slower), "port is", "ports are")));
  }
  topology.compute_ports = static_cast<int>(ports.size());
  topology.port_rate = gigabits_per_second(fastest / 1e3);
  topology.technology = technology_of(ports.front());
}

void find_scale_up(NcclTopology& topology, const std::vector<XmlDevice>& gpus) {
  if (!gpus.front().own || gpus.size() < 2) return;
  std::set<int> link_counts;
  std::set<std::string> peers;
  bool switched = false;
  for (const XmlDevice& gpu : gpus) {
    std::set<std::string> own;
    int links = 0;
    for (const pugi::xml_node link : gpu.own.children()) {
      const std::string_view name = link.name();
      if (name != "nvlink" && name != "xgmi") continue;
      links += std::clamp(link.attribute("count").as_int(1), 0, 1000);
      const std::string target = xml_value(link, "tclass");
      switched = switched || target.starts_with("0x0680");
      // A link to a POWER processor has a bridge's class.
      if (!target.starts_with("0x06")) own.insert(xml_value(link, "target"));
    }
    link_counts.insert(links);
    if (own.size() > peers.size()) peers = std::move(own);
  }
  if (link_counts.size() > 1) {
    topology.warnings.push_back(
        fmt::format("its GPUs have from {} to {} NVLinks; a link may be down, and all are taken as whole",
                    *link_counts.begin(), *link_counts.rbegin()));
  }
  const int joined = static_cast<int>(peers.size()) + 1;
  if (switched) {
    topology.scale_up = ScaleUpKind::nvswitch;
  } else if (joined == 1) {
    topology.scale_up = ScaleUpKind::pcie;
  } else if (joined == 2 && topology.node_gpus % 2 == 0) {
    topology.scale_up = ScaleUpKind::pairs;
  } else if (joined >= topology.node_gpus || topology.node_gpus % joined == 0) {
    topology.scale_up = ScaleUpKind::mesh;
    topology.domain = joined < topology.node_gpus ? joined : 0;
  } else if (topology.node_gpus == 8) {
    topology.scale_up = ScaleUpKind::cube_mesh;
  }
}

void find_pcie_tree(NcclTopology& topology, const std::vector<XmlDevice>& gpus) {
  std::map<int, int> under_switch;
  std::set<int> numa_nodes;
  for (const XmlDevice& gpu : gpus) {
    if (gpu.place.top_switch > 0) ++under_switch[gpu.place.top_switch];
    numa_nodes.insert(gpu.place.numa_node);
  }
  topology.gpus_per_switch = 1;
  for (const auto& [top, count] : under_switch) topology.gpus_per_switch = std::max(topology.gpus_per_switch, count);
  // More than two are the NUMA nodes of fewer sockets.
  topology.sockets = numa_nodes.size() <= 2 ? static_cast<int>(numa_nodes.size()) : 0;

  // A GPU with its own link to the processor has a token one to PCIe. Virtual machines show a width of 0.
  const XmlDevice& first = gpus.front();
  const int lanes = first.pci.attribute("link_width").as_int();
  const double transfers = first.pci.attribute("link_speed").as_double();
  if ((lanes != 16 && lanes != 0) || first.own.child("c2c")) return;
  for (const int generation : {3, 4, 5, 6, 7}) {
    if (transfers == std::exp2(generation)) topology.pcie_generation = generation;
  }
}

void describe_first_host(NcclTopology& topology, XmlWalker& found) {
  std::set<std::string> hosts;
  for (const XmlDevice& gpu : found.gpus) hosts.insert(gpu.place.host);
  topology.hosts = static_cast<int>(hosts.size());
  const std::string host = found.gpus.front().place.host;
  const auto elsewhere = [&](const XmlDevice& device) { return topology.hosts > 1 && device.place.host != host; };
  std::erase_if(found.gpus, elsewhere);
  std::erase_if(found.nics, elsewhere);
  const XmlDevice& first = found.gpus.front();
  topology.node_gpus = static_cast<int>(found.gpus.size());
  topology.gpu_id = pci_identifier(first.pci);
  topology.gpu = gpu_of_pci_id(topology.gpu_id);
  topology.compute_capability = first.own.attribute("sm").as_int();
  topology.beside_grace = !first.own.child("c2c").empty();
  topology.dumped = !first.own.attribute("rank").empty();
  find_pcie_tree(topology, found.gpus);
  find_scale_up(topology, found.gpus);
  find_compute_ports(topology, found.gpus, found.nics);
}

// pugixml expands no entity that a document declares, so such a file would be misread.
void load_xml(pugi::xml_document& document, std::string_view text, const std::string& file) {
  const auto fail = [&](const std::string& place, std::string problem) {
    throw InputError({place, {}, {}, std::move(problem), "give the whole file, as NCCL reads or writes it"});
  };
  if (text.size() > largest_xml) fail(file, "it is XML of over 4 MiB");
  if (scan::contains(text, "<!ENTITY")) fail(file, "it declares XML entities, which NCCL does not read");
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_fragment, pugi::encoding_utf8);
  if (parsed) return;
  const auto line = std::ranges::count(text.substr(0, static_cast<std::size_t>(parsed.offset)), '\n') + 1;
  fail(fmt::format("{}:{}", file, line),
       fmt::format("its XML is broken or cut short ({})", scan::lower(parsed.description())));
}

}  // namespace

std::optional<NcclTopology> read_nccl_topology(std::string_view text, const std::string& file) {
  if (scan::trim(text).starts_with("<graphs")) {
    throw InputError({file,
                      {},
                      {},
                      "it holds NCCL's rings and trees, not the node",
                      "give the file that NCCL_TOPO_DUMP_FILE or NCCL_TOPO_FILE names"});
  }
  if (!scan::contains(text, "<system") || (!scan::contains(text, "<cpu") && !scan::contains(text, "<gpu"))) {
    return std::nullopt;
  }
  pugi::xml_document document;
  load_xml(document, text, file);
  NcclTopology topology;
  XmlWalker found(topology);
  try {
    found.walk(document.child("system"), {}, 0);
    if (found.gpus.empty() && !document.child("system").child("cpu").first_child()) {
      refuse({}, {}, "NCCL's topology in it has no device", "save one with NCCL_TOPO_DUMP_FILE=FILE");
    }
  } catch (const InputError& error) {
    throw error.in_file(file);
  }
  topology.gpus = static_cast<int>(found.gpus.size());
  topology.nics = static_cast<int>(found.nics.size());
  for (const XmlPort& port : ports_of(found.nics)) topology.nic_ports += port.net ? 1 : 0;
  if (found.gpus.empty()) {
    topology.warnings.emplace_back(
        "it marks no device as a GPU, and leaves NCCL to find them; save what NCCL finds with "
        "NCCL_TOPO_DUMP_FILE=FILE");
  } else {
    describe_first_host(topology, found);
  }
  if (document.child("system").next_sibling("system")) {
    topology.warnings.emplace_back("only its first <system> is read");
  }
  return topology;
}

}  // namespace rackcast
