#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sim/quantity.hpp"

namespace rackcast {

// One cable from an adapter to a switch.
struct IbHostPort {
  std::size_t adapter = 0;
  std::string description;  // the adapter's: "node01 mlx5_0"
  int port = 0;
  int leaf = 0, leaf_port = 0;
  std::string link;
  DataRate rate;
};

struct IbHost {
  static constexpr int no_leaf = -1;
  struct Rail {
    int leaf = no_leaf;
    std::string device, link;
    DataRate rate;
  };
  std::string name;         // empty for one pieced together from adapters that name no host
  std::vector<Rail> rails;  // by device; a compute node has a place for each rail, cabled or not
  bool compute = false;
  bool crossed = false;  // it has its neighbours' leaves, in another order

  int cables() const;
};

struct IbHosts {
  std::vector<IbHost> hosts;  // leaf by leaf, and by name
  int usual_rails = 0;
  int nameless_adapters = 0;       // whose description is their maker's, "localhost" or the like
  int default_named_adapters = 0;  // of those, the ones with a name such as "localhost"
  int stray_adapters = 0;          // of the nameless, the ones that fit no node
};

// Groups adapters into hosts by their descriptions, and nameless ones by the leaves that their neighbours use.
IbHosts find_ib_hosts(std::vector<IbHostPort> ports);

}  // namespace rackcast
