#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/connection.hpp"
#include "host/launcher.hpp"
#include "host/options.hpp"

namespace rackcast::kit {

/// Where the ranks find rank 0: at a known address, or else at the one that it writes to a shared file.
struct Rendezvous {
  std::optional<Address> address;
  std::string file;
  double timeout_s = 0;
};

Rendezvous choose_rendezvous(const Options& options, const Launch& launch);

/// Connects the ranks in a star: rank 0 gets a connection to each of ranks 1 onward, and they get one to it.
/// Where some do not come in time, every rank that did throws an error that names them.
std::vector<Connection> meet(const Launch& launch, const Rendezvous& rendezvous);

}  // namespace rackcast::kit
