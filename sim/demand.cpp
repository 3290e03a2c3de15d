#include "sim/demand.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>

#include "sim/error.hpp"
#include "sim/large_array.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

constexpr float least_binding_fill = 0.999F;

// The links on which demands have counted loads.
struct CountedRange {
  LinkId first = 0, end = 0;
  bool holds(LinkId link) const { return link >= first && link < end; }
};

CountedRange counted_range(std::span<const Demand* const> demands) {
  CountedRange range;
  for (const Demand* demand : demands) {
    const CountedLoads* counted = demand->loads.counted();
    if (counted == nullptr) continue;
    ensure(range.end == 0 || (range.first == counted->first && range.end == counted->end()),
           "demands are counted on different hardware");
    range = {counted->first, counted->end()};
  }
  return range;
}

// Each link's load with every demand as fast as its tightest link allows.
std::vector<float> link_fills(std::span<const Demand* const> demands, CountedRange range) {
  LinkId links = range.end;
  for (const Demand* demand : demands) {
    for (const LinkLoad& load : demand->loads.listed()) links = std::max(links, load.link + 1);
  }
  std::vector<float> fills = large_array<float>(links);
  std::vector<const CountedLoads*> counted;
  std::vector<double> rates;
  for (const Demand* demand : demands) {
    const double fastest = 1 / demand->time_alone({1}).value;
    for (const LinkLoad& load : demand->loads.listed()) {
      fills[load.link] += static_cast<float>(load.seconds_per_byte * fastest);
    }
    if (demand->loads.counted() == nullptr) continue;
    counted.push_back(demand->loads.counted());
    rates.push_back(fastest);
  }
  add_counted_loads<float>(counted, rates, fills);
  return fills;
}

// Calls `visit(demand, load)` for each listed load on a link that can bind.
template <class Visit>
void for_each_binding_load(std::span<const Demand* const> demands, const std::vector<float>& fills, Visit visit) {
  for (DemandId id = 0; id < std::ssize(demands); ++id) {
    for (const LinkLoad& load : demands[id]->loads.listed()) {
      if (fills[load.link] >= least_binding_fill) visit(id, load);
    }
  }
}

// Of the links that are not counted.
std::vector<Constraint> distinct_constraints(std::span<const Demand* const> demands, const std::vector<float>& fills,
                                             CountedRange range) {
  // For each link, a hash of which demands load it and how much.
  std::vector<std::uint64_t> slots =
      large_array<std::uint64_t>(range.end == std::ssize(fills) ? range.first : fills.size());
  for_each_binding_load(demands, fills, [&](DemandId id, const LinkLoad& load) {
    if (range.holds(load.link)) return;
    // Loads that differ only by rounding count as equal.
    const std::uint64_t rounded = std::bit_cast<std::uint32_t>(static_cast<float>(load.seconds_per_byte));
    slots[load.link] = mix(slots[load.link], (rounded << 32U) | static_cast<std::uint64_t>(id));
  });
  // Each hash gives way to its constraint's number, from 1, on the first link that has it, and to 0 on the rest.
  std::vector<Constraint> constraints;
  std::unordered_set<std::uint64_t> seen;
  std::uint64_t previous = 0;
  for (std::size_t link = 0; link < slots.size(); ++link) {
    std::uint64_t& slot = slots[link];
    if (slot == 0) continue;
    const bool fresh = slot != previous && seen.insert(slot).second;
    previous = slot;
    slot = fresh ? seen.size() : 0;
    if (fresh) constraints.push_back({.fill = fills[link]});
  }
  for_each_binding_load(demands, fills, [&](DemandId id, const LinkLoad& load) {
    if (range.holds(load.link) || slots[load.link] == 0) return;
    constraints[slots[load.link] - 1].terms.push_back({id, load.seconds_per_byte});
  });
  return constraints;
}

void add_counted_constraints(std::span<const Demand* const> demands, const std::vector<float>& fills,
                             CountedRange range, std::vector<Constraint>& constraints) {
  std::vector<LinkId> links(1);
  std::size_t found = 0;
  // Without a branch on the fill, which no processor could predict.
  for (LinkId link = range.first; link < range.end; ++link) {
    if (found == links.size()) links.resize(2 * found);
    links[found] = link;
    found += fills[link] >= least_binding_fill ? 1 : 0;
  }
  links.resize(found);
  const std::size_t before = constraints.size();
  constraints.reserve(before + found);
  for (const LinkId link : links) constraints.push_back({.fill = fills[link], .counted_link = link});
  for_each_binding_load(demands, fills, [&](DemandId id, const LinkLoad& load) {
    if (!range.holds(load.link)) return;
    const auto place = static_cast<std::size_t>(std::ranges::lower_bound(links, load.link) - links.begin());
    constraints[before + place].terms.push_back({id, load.seconds_per_byte});
  });
}

bool covers(const Constraint& tighter, const Constraint& looser) {
  return std::ranges::equal(tighter.terms, looser.terms, [](const Constraint::Term& a, const Constraint::Term& b) {
    return a.demand == b.demand && a.seconds_per_byte >= b.seconds_per_byte;
  });
}

}  // namespace

Seconds Demand::time_alone(Bytes bytes) const {
  double tightest = loads.counted() == nullptr ? 0 : loads.counted()->most * loads.counted()->unit;
  for (const LinkLoad& load : loads.listed()) tightest = std::max(tightest, load.seconds_per_byte);
  return {tightest * bytes.value};
}

std::vector<Constraint> binding_constraints(std::span<const Demand* const> demands) {
  const CountedRange range = counted_range(demands);
  const std::vector<float> fills = link_fills(demands, range);
  std::vector<std::vector<Constraint>> kept;  // grouped by the demands that they carry
  std::unordered_map<std::uint64_t, std::size_t> group_of;
  for (Constraint& constraint : distinct_constraints(demands, fills, range)) {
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
  if (range.end > 0) add_counted_constraints(demands, fills, range, constraints);
  return constraints;
}

std::vector<const Demand*> addresses_of(std::span<const Demand> demands) {
  std::vector<const Demand*> addresses;
  addresses.reserve(demands.size());
  for (const Demand& demand : demands) addresses.push_back(&demand);
  return addresses;
}

}  // namespace rackcast
