#include "scenarios/import/clusters/ibnetdiscover.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

using IbKind = IbSubnet::Device::Kind;

constexpr int most_ib_ports = 255;
constexpr std::size_t most_ib_devices = 100'000;  // a subnet has addresses for 49,151

// What one lane carries after its line code, in Gb/s.
constexpr auto ib_lane_rates = std::to_array<std::pair<std::string_view, double>>({{"SDR", 2},
                                                                                   {"DDR", 4},
                                                                                   {"QDR", 8},
                                                                                   {"FDR10", 10},
                                                                                   {"FDR", 14.0625 * 64 / 66},
                                                                                   {"EDR", 25},
                                                                                   {"HDR", 50},
                                                                                   {"NDR", 100},
                                                                                   {"XDR", 200}});

// From "4xNDR". Both stay empty for anything else.
void read_ib_link(std::string_view word, IbSubnet::Cable& cable) {
  const std::string lowered = scan::lower(word);
  std::string_view speed = lowered;
  const std::int64_t lanes = scan::integer(scan::take_until(speed, 'x')).value_or(0);
  for (const auto& [name, gigabits] : ib_lane_rates) {
    if (lanes < 1 || lanes > 12 || scan::lower(name) != speed) continue;
    cable.link = fmt::format("{}x{}", lanes, name);
    cable.rate = gigabits_per_second(gigabits * static_cast<double>(lanes));
  }
}

std::optional<IbKind> ib_kind_of(std::string_view word) {
  const std::string name = scan::lower(word.substr(0, 8));
  if (name == "switch" || name == "sw") return IbKind::network_switch;
  if (name == "ca" || name == "hca") return IbKind::adapter;
  if (name == "rt" || name == "router") return IbKind::router;
  return std::nullopt;
}

std::optional<int> ib_port_of(std::string_view word) {
  const auto port = scan::integer(scan::trim(word));
  return port && *port >= 0 && *port <= most_ib_ports ? std::optional(static_cast<int>(*port)) : std::nullopt;
}

// From the first quote to the last, since a description may hold more.
std::string_view quoted_part(std::string_view text, char quote) {
  const std::size_t open = text.find(quote), close = text.rfind(quote);
  return open < close ? text.substr(open + 1, close - open - 1) : std::string_view{};
}

class IbnetdiscoverReader {
 public:
  void read(std::string_view line, int number) {
    if (line.starts_with('[')) {
      if (current_ && !read_port(line)) broken_.push_back(number);
      return;
    }
    const std::string_view first = line.substr(0, line.find_first_of(" \t"));
    const std::optional<IbKind> kind = ib_kind_of(first);
    if (!kind) return;
    const std::vector<std::string_view> words = scan::words(line);
    if (words.size() >= 6 && words[3].starts_with("0x")) {
      if (!read_port_report(*kind, words, line)) broken_.push_back(number);
    } else if (words.size() >= 3 && words[2].starts_with('"')) {
      read_device(*kind, words, line);
    } else if (words.size() >= 3 && words[1] == ":" && words[2].starts_with("0x")) {
      refuse({}, {}, "it lists the devices without their cables", "run ibnetdiscover without --list");
    }
  }

  std::optional<IbSubnet> finish() {
    if (subnet_.devices.empty()) return std::nullopt;
    if (!broken_.empty()) {
      subnet_.warnings.push_back(
          fmt::format("line {} is cut short or is no port's{}, so a cable may be missing", broken_[0],
                      broken_.size() > 1 ? fmt::format(", like {} more", broken_.size() - 1) : ""));
    }
    return std::move(subnet_);
  }

 private:
  std::size_t device(std::string_view id, std::string_view description, IbKind kind) {
    const auto [found, fresh] = index_.emplace(scan::lower(id), subnet_.devices.size());
    if (fresh) subnet_.devices.push_back({kind, scan::excerpt(id, longest_host_name)});
    if (subnet_.devices.size() > most_ib_devices) {
      refuse({}, {}, fmt::format("it has over {} devices", most_ib_devices), "give the output for one subnet");
    }
    std::string& known = subnet_.devices[found->second].description;
    if (known.empty()) known = scan::excerpt(scan::trim(description), 2 * longest_host_name);
    return found->second;
  }

  // Switch 65 "S-2c5e..."  # "MF0;leaf1:MQM9701/U1" enhanced port 0 lid 73 lmc 0
  void read_device(IbKind kind, const std::vector<std::string_view>& words, std::string_view line) {
    current_.reset();
    const std::optional<int> ports = ib_port_of(words[1]);
    const std::string_view id = quoted_part(scan::take_until(line, '#'), '"');
    if (!ports || id.empty()) return;
    current_ = device(id, quoted_part(line, '"'), kind);
    IbSubnet::Device& added = subnet_.devices[*current_];
    added.kind = kind;
    added.ports = *ports;
    added.described = true;
  }

  // [35]  "S-2c5e..."[32]  # "MF0;spine2:MQM9701/U1" lid 236 4xNDR
  bool read_port(std::string_view comment) {
    const std::string_view ends = scan::take_until(comment, '#');
    const std::optional<int> port = ib_port_of(ends.substr(1, ends.find(']') - 1));
    const std::string_view id = quoted_part(ends, '"');
    if (!current_ || !port || id.empty()) return false;
    const std::string_view after = scan::trim(ends.substr(ends.rfind('"') + 1));
    if (!after.starts_with('[') || !scan::contains(after, "]")) return false;
    const std::optional<int> peer_port = ib_port_of(after.substr(1, after.find(']') - 1));
    if (!peer_port) return false;
    const char letter = scan::lower(id.substr(0, 1))[0];
    const IbKind kind = letter == 's' ? IbKind::network_switch : letter == 'r' ? IbKind::router : IbKind::adapter;
    IbSubnet::Cable cable{{*current_, *port}, {device(id, quoted_part(comment, '"'), kind), *peer_port}};
    for (const std::string_view word : scan::words(comment.substr(comment.rfind('"') + 1))) read_ib_link(word, cable);
    add(std::move(cable));
    return true;
  }

  // SW 2 33 0x0002... 4x NDR - SW 1 1 0x0002... ( 'leaf01' - 'spine01' ); a port that is down has no second half.
  bool read_port_report(IbKind kind, const std::vector<std::string_view>& words, std::string_view line) {
    const std::string_view names = quoted_part(line, '\'');
    const std::size_t between = names.find("' - '");
    const std::optional<int> port = ib_port_of(words[2]);
    if (!port) return false;
    const std::size_t own = device(words[3], names.substr(0, between), kind);
    subnet_.devices[own].described = true;
    subnet_.devices[own].ports = std::max(subnet_.devices[own].ports, *port);
    if (words.size() < 7 || words[6] != "-") return !names.empty();
    if (words.size() < 11 || between == std::string_view::npos) return false;
    const std::optional<IbKind> peer_kind = ib_kind_of(words[7]);
    const std::optional<int> peer_port = ib_port_of(words[9]);
    if (!peer_kind || !peer_port) return false;
    IbSubnet::Cable cable{{own, *port}, {device(words[10], names.substr(between + 5), *peer_kind), *peer_port}};
    read_ib_link(fmt::format("{}{}", words[4], words[5]), cable);
    add(std::move(cable));
    return true;
  }

  void add(IbSubnet::Cable cable) {
    const auto end = std::min(std::pair(cable.a.device, cable.a.port), std::pair(cable.b.device, cable.b.port));
    const auto [found, fresh] = cable_at_.emplace(end, subnet_.cables.size());
    if (fresh) {
      subnet_.cables.push_back(std::move(cable));
    } else if (subnet_.cables[found->second].link.empty()) {
      subnet_.cables[found->second] = std::move(cable);
    }
  }

  IbSubnet subnet_;
  std::unordered_map<std::string, std::size_t> index_;
  std::map<std::pair<std::size_t, int>, std::size_t> cable_at_;
  std::optional<std::size_t> current_;
  std::vector<int> broken_;
};

}  // namespace

std::optional<IbSubnet> read_ibnetdiscover(std::string_view text, const std::string& file) {
  IbnetdiscoverReader reader;
  for (int number = 1; !text.empty(); ++number) {
    try {
      reader.read(scan::trim(scan::take_until(text, '\n')), number);
    } catch (const InputError& error) {
      throw error.in_file(fmt::format("{}:{}", file, number));
    }
  }
  return reader.finish();
}

}  // namespace rackcast
