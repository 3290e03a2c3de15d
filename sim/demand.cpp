#include "sim/demand.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>

#include "sim/random.hpp"

namespace rackcast {
namespace {

// For each link, a hash of which demands load it and how much; zero where they could not fill it, even
// with each as fast as its tightest link allows.
std::vector<std::uint64_t> link_signatures(std::span<const Demand* const> demands) {
  LinkId links = 0;
  for (const Demand* demand : demands) {
    for (const LinkLoad& load : demand->loads) links = std::max(links, load.link + 1);
  }
  std::vector<std::uint64_t> signatures(links);
  std::vector<float> fills(links);
  for (std::size_t id = 0; id < demands.size(); ++id) {
    const double fastest = 1 / demands[id]->time_alone({1}).value;
    for (const LinkLoad& load : demands[id]->loads) {
      fills[load.link] += static_cast<float>(load.seconds_per_byte * fastest);
      // Loads that differ only by rounding count as equal.
      const std::uint64_t rounded = std::bit_cast<std::uint32_t>(static_cast<float>(load.seconds_per_byte));
      signatures[load.link] = mix(signatures[load.link], (rounded << 32U) | id);
    }
  }
  for (LinkId link = 0; link < links; ++link) {
    if (fills[link] < 0.999F) signatures[link] = 0;
  }
  return signatures;
}

std::vector<Constraint> distinct_constraints(std::span<const Demand* const> demands) {
  // Each signature gives way to its constraint's number, from 1, on the first link that has it, and to 0 on the rest.
  std::vector<std::uint64_t> slots = link_signatures(demands);
  std::unordered_set<std::uint64_t> seen;
  std::uint64_t previous = 0;
  for (std::uint64_t& slot : slots) {
    if (slot == 0) continue;
    const bool fresh = slot != previous && seen.insert(slot).second;
    previous = slot;
    slot = fresh ? seen.size() : 0;
  }
  std::vector<Constraint> constraints(seen.size());
  for (std::size_t id = 0; id < demands.size(); ++id) {
    for (const LinkLoad& load : demands[id]->loads) {
      if (slots[load.link] == 0) continue;
      constraints[slots[load.link] - 1].terms.push_back({static_cast<DemandId>(id), load.seconds_per_byte});
    }
  }
  return constraints;
}

bool covers(const Constraint& tighter, const Constraint& looser) {
  return std::ranges::equal(tighter.terms, looser.terms, [](const Constraint::Term& a, const Constraint::Term& b) {
    return a.demand == b.demand && a.seconds_per_byte >= b.seconds_per_byte;
  });
}

}  // namespace

Seconds Demand::time_alone(Bytes bytes) const {
  double tightest = 0;
  for (const LinkLoad& load : loads) tightest = std::max(tightest, load.seconds_per_byte);
  return {tightest * bytes.value};
}

std::vector<Constraint> binding_constraints(std::span<const Demand* const> demands) {
  std::vector<std::vector<Constraint>> kept;  // grouped by the demands that they carry
  std::unordered_map<std::uint64_t, std::size_t> group_of;
  for (Constraint& constraint : distinct_constraints(demands)) {
    std::uint64_t members = 0;
    for (const Constraint::Term& term : constraint.terms) members = mix(members, term.demand);
    const auto [place, fresh] = group_of.try_emplace(members, kept.size());
    if (fresh) kept.emplace_back();
    std::vector<Constraint>& group = kept[place->second];
    // Among many hashed links few cover one another, and comparing them all would take quadratic time.
    constexpr std::size_t most_compared = 32;
    const std::span rivals = std::span(group).first(std::min(group.size(), most_compared));
    if (std::ranges::any_of(rivals, [&](const Constraint& other) { return covers(other, constraint); })) continue;
    if (group.size() <= most_compared) {
      std::erase_if(group, [&](const Constraint& other) { return covers(constraint, other); });
    }
    group.push_back(std::move(constraint));
  }
  std::vector<Constraint> constraints;
  for (std::vector<Constraint>& group : kept) std::ranges::move(group, std::back_inserter(constraints));
  return constraints;
}

std::vector<const Demand*> addresses_of(std::span<const Demand> demands) {
  std::vector<const Demand*> addresses;
  addresses.reserve(demands.size());
  for (const Demand& demand : demands) addresses.push_back(&demand);
  return addresses;
}

}  // namespace rackcast
