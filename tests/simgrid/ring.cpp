// A 1 GiB ring all-reduce in SimGrid, message by message, on the fabric of ring.json. Prints the simulated seconds.

#include <cstdlib>
#include <iostream>
#include <simgrid/s4u.hpp>
#include <string>
#include <vector>

namespace {

namespace s4u = simgrid::s4u;

constexpr unsigned hosts_per_leaf = 32;
constexpr unsigned spines = 32;
constexpr std::uint64_t buffer_bytes = 1U << 30U;
constexpr double link_bytes_per_s = 50e9;
constexpr double link_latency_s = 1e-6;

std::vector<s4u::Host*> build_fat_tree(unsigned ranks) {
  std::vector<s4u::Host*> hosts;
  const auto add_host = [&](s4u::NetZone* zone, const std::vector<unsigned long>& /*place*/, unsigned long id) {
    hosts.push_back(zone->create_host("host" + std::to_string(id), 1e9)->seal());
    return std::pair<simgrid::kernel::routing::NetPoint*, simgrid::kernel::routing::NetPoint*>(
        hosts.back()->get_netpoint(), nullptr);
  };
  s4u::create_fatTree_zone("cluster", nullptr, {2, {hosts_per_leaf, ranks / hosts_per_leaf}, {1, spines}, {1, 1}},
                           s4u::ClusterCallbacks(add_host), link_bytes_per_s, link_latency_s,
                           s4u::Link::SharingPolicy::SPLITDUPLEX)
      ->seal();
  return hosts;
}

void run_rank(unsigned rank, unsigned ranks) {
  s4u::Mailbox* own = s4u::Mailbox::by_name(std::to_string(rank));
  s4u::Mailbox* next = s4u::Mailbox::by_name(std::to_string((rank + 1) % ranks));
  int chunk = 0;
  for (unsigned step = 0; step < 2 * (ranks - 1); ++step) {
    const s4u::CommPtr sent = next->put_async(&chunk, buffer_bytes / ranks);
    own->get<int>();
    sent->wait();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const s4u::Engine engine(&argc, argv);
  const auto ranks = static_cast<unsigned>(argc == 2 ? std::strtoul(argv[1], nullptr, 10) : 0);
  if (ranks == 0 || ranks % hosts_per_leaf != 0) {
    std::cerr << "usage: simgrid_ring RANKS (a multiple of 32)\n";
    return 2;
  }
  // The plain fluid model, without TCP's window and acknowledgements.
  for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0"}) {
    s4u::Engine::set_config(setting);
  }
  const std::vector<s4u::Host*> hosts = build_fat_tree(ranks);
  for (unsigned rank = 0; rank < ranks; ++rank) s4u::Actor::create("rank", hosts[rank], run_rank, rank, ranks);
  engine.run();
  std::cout << s4u::Engine::get_clock() << '\n';
}
