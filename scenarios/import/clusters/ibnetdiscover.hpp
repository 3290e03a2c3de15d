#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/quantity.hpp"

namespace rackcast {

// An InfiniBand subnet as ibnetdiscover prints it, before any sense is made of it.
struct IbSubnet {
  struct Device {
    enum Kind { network_switch, adapter, router };
    Kind kind = adapter;
    std::string id, description;
    int ports = 0;
    bool described = false;  // false where only its peers name it
  };
  struct End {
    std::size_t device = 0;
    int port = 0;
  };
  struct Cable {
    End a, b;
    std::string link;  // "4xNDR"; empty where the file does not say
    DataRate rate;
  };
  std::vector<Device> devices;
  std::vector<Cable> cables;  // each once, though the file lists it at both ends
  std::vector<std::string> warnings;
};

// The usual output, with or without --grouping and --full, or that of --ports. Nothing for any other text.
std::optional<IbSubnet> read_ibnetdiscover(std::string_view text, const std::string& file);

}  // namespace rackcast
