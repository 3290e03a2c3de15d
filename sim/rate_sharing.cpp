#include "sim/rate_sharing.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "sim/error.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_remembered_rates = 1U << 20U;
constexpr double fill_tolerance = 1e-9;
constexpr std::size_t few_constraints = 16;  // for each demand
constexpr std::size_t admitted_at_once = 16;
constexpr int word_bits = 64;

std::uint64_t bit_of(DemandId demand) { return std::uint64_t{1} << static_cast<unsigned>(demand % word_bits); }

}  // namespace

RateSharing::RateSharing(std::span<const Demand* const> demands)
    : constraints_(binding_constraints(demands)), users_(demands.size()), admitted_(constraints_.size()) {
  for (DemandId id = 0; id < std::ssize(demands); ++id) {
    if (const CountedLoads* counted = demands[id]->loads.counted()) counted_.emplace_back(id, counted);
  }
  const std::vector<int> tightest_of = find_tightest();
  find_neighbours();
  if (constraints_.size() <= few_constraints * demands.size()) {
    for (int index = 0; index < std::ssize(constraints_); ++index) admit(index);
    return;
  }
  std::vector<double> tightest;
  tightest.reserve(users_.size());
  for (const User& user : users_) tightest.push_back(user.tightest);
  watch_.emplace(constraints_, demands, tightest);
  for (const int index : tightest_of) {
    if (index >= 0) admit(index);
  }
}

std::vector<int> RateSharing::find_tightest() {
  std::vector<int> tightest_of(users_.size(), -1);
  const auto offer = [&](DemandId demand, double seconds_per_byte, int constraint) {
    if (seconds_per_byte <= users_[demand].tightest) return;
    users_[demand].tightest = seconds_per_byte;
    tightest_of[demand] = constraint;
  };
  for (int index = 0; index < std::ssize(constraints_); ++index) {
    for (const Constraint::Term& term : constraints_[index].terms) offer(term.demand, term.seconds_per_byte, index);
  }
  for (const auto& [demand, counted] : counted_) {
    if (counted->most * counted->unit <= users_[demand].tightest) continue;
    const auto place = std::ranges::find(counted->counts, counted->most) - counted->counts.begin();
    const auto found = std::ranges::lower_bound(constraints_, counted->first + place, {}, &Constraint::counted_link);
    offer(demand, counted->most * counted->unit, static_cast<int>(found - constraints_.begin()));
  }
  return tightest_of;
}

// A circle is the demands of one constraint. All that meet on counted links are one circle, as they nearly are.
void RateSharing::find_neighbours() {
  unreached_.resize(users_.size() / word_bits + 1);
  std::vector<DemandWord> circles;  // one after another
  std::vector<std::size_t> starts{0};
  std::vector<std::vector<int>> circles_of(users_.size());
  const auto join = [&](DemandId demand) {
    if (circles.size() == starts.back() || circles.back().word != demand / word_bits) {
      circles.push_back({demand / word_bits});
    }
    circles.back().members |= bit_of(demand);
    circles_of[demand].push_back(static_cast<int>(starts.size()) - 1);
  };
  std::vector<bool> on_counted_links(users_.size());
  for (const auto& [demand, counted] : counted_) on_counted_links[demand] = true;
  for (const Constraint& constraint : constraints_) {
    if (constraint.counted()) {
      for (const Constraint::Term& term : constraint.terms) on_counted_links[term.demand] = true;
      continue;
    }
    for (const Constraint::Term& term : constraint.terms) join(term.demand);
    starts.push_back(circles.size());
  }
  for (DemandId demand = 0; demand < std::ssize(users_); ++demand) {
    if (on_counted_links[demand]) join(demand);
  }
  starts.push_back(circles.size());

  std::vector<std::uint64_t> found(unreached_.size());
  for (std::size_t demand = 0; demand < users_.size(); ++demand) {
    std::vector<DemandWord>& neighbours = users_[demand].neighbours;
    for (const int circle : circles_of[demand]) {
      for (std::size_t place = starts[circle]; place < starts[circle + 1]; ++place) {
        if (found[circles[place].word] == 0) neighbours.push_back({circles[place].word});
        found[circles[place].word] |= circles[place].members;
      }
    }
    for (DemandWord& entry : neighbours) entry.members = std::exchange(found[entry.word], 0);
  }
}

void RateSharing::admit(int index) {
  if (admitted_[index]) return;
  admitted_[index] = true;
  Constraint& constraint = constraints_[index];
  for (const auto& [demand, counted] : counted_) {
    const double load = counted->seconds_per_byte(constraint.counted_link);
    if (load > 0) constraint.terms.push_back({demand, load});
  }
  for (const Constraint::Term& term : constraint.terms) {
    users_[term.demand].uses.push_back({static_cast<int>(fillings_.size()), term.seconds_per_byte});
  }
  fillings_.push_back({.constraint = index});
}

// Admits the links that the last solution overfills most. Returns whether there were any.
bool RateSharing::admit_overfilled() {
  if (!watch_) return false;
  usages_.clear();
  for (const DemandId id : touched_) {
    const auto rate = static_cast<float>(users_[id].rate * users_[id].running);
    usages_.push_back({id, rate, rate > users_[id].fitted});
  }
  const std::span<const int> worst = watch_->overfilled(usages_, admitted_at_once);
  for (const int index : worst) admit(index);
  return !worst.empty();
}

std::span<const DemandId> RateSharing::change(DemandId demand, int transfers) {
  users_[demand].running += transfers;
  find_touched(demand);
  if (touched_.size() == 1) {
    User& alone = users_[touched_.front()];
    alone.rate = 1 / (alone.tightest * alone.running);
  } else if (!touched_.empty()) {
    solve();
  }
  if (!watch_) return touched_;
  users_[demand].fitted = 0;
  for (const DemandId id : touched_) users_[id].fitted = static_cast<float>(users_[id].rate * users_[id].running);
  return touched_;
}

void RateSharing::solve() {
  std::ranges::sort(touched_);
  std::uint64_t running_set = 0;
  for (const DemandId id : touched_) running_set = mix(mix(running_set, id), users_[id].running);
  if (const auto known = solved_.find(running_set); known != solved_.end()) {
    for (std::size_t i = 0; i < touched_.size(); ++i) users_[touched_[i]].rate = known_rates_[known->second + i];
    return;
  }
  fill();
  while (admit_overfilled()) fill();
  if (known_rates_.size() < most_remembered_rates) {
    solved_.emplace(running_set, known_rates_.size());
    for (const DemandId id : touched_) known_rates_.push_back(users_[id].rate);
  }
}

bool RateSharing::carries(std::span<const Bytes> moved, Seconds time) {
  for (const Constraint& constraint : constraints_) {
    double busy = 0;
    for (const Constraint::Term& term : constraint.terms) busy += moved[term.demand].value * term.seconds_per_byte;
    if (busy > time.value) return false;
  }
  if (!watch_ || counted_.empty()) return true;
  usages_.clear();
  for (DemandId id = 0; id < std::ssize(moved); ++id) {
    usages_.push_back({id, static_cast<float>((moved[id] / time).value)});
  }
  return watch_->overfilled(usages_, 1).empty();
}

void RateSharing::resume(DemandId demand, int transfers) {
  users_[demand].running = transfers;
  unreached_[demand / word_bits] |= bit_of(demand);
}

void RateSharing::find_touched(DemandId changed) {
  touched_.clear();
  const auto reach = [&](const User& user) {
    for (const auto& [word, members] : user.neighbours) {
      std::uint64_t fresh = members & unreached_[word];
      unreached_[word] &= ~fresh;
      for (; fresh != 0; fresh &= fresh - 1) touched_.push_back(word * word_bits + std::countr_zero(fresh));
    }
  };
  unreached_[changed / word_bits] &= ~bit_of(changed);
  reach(users_[changed]);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is read
  for (std::size_t next = 0; next < touched_.size(); ++next) reach(users_[touched_[next]]);
  if (users_[changed].running > 0) touched_.push_back(changed);
  for (const DemandId id : touched_) unreached_[id / word_bits] |= bit_of(id);
}

void RateSharing::fill() {
  open_.clear();
  for (const DemandId id : touched_) {
    User& user = users_[id];
    user.rate = 0;
    for (const Use& use : user.uses) {
      Filling& filling = fillings_[use.filling];
      if (filling.unsettled == 0) {
        filling = {.constraint = filling.constraint};
        open_.push_back(use.filling);
      }
      filling.rising += use.seconds_per_byte * user.running;
      ++filling.unsettled;
    }
  }

  const auto settle = [&](User& user, double rate) {
    user.rate = rate;
    for (const Use& use : user.uses) {
      Filling& filling = fillings_[use.filling];
      const double load = use.seconds_per_byte * user.running;
      filling.free -= load * rate;
      filling.rising -= load;
      --filling.unsettled;
      ensure(filling.free > -1e-6, "rate sharing overfilled a link");
    }
  };
  while (!open_.empty()) {
    double level = std::numeric_limits<double>::infinity();
    for (const int index : open_) level = std::min(level, fillings_[index].free / fillings_[index].rising);
    for (const int index : open_) {
      const Filling& filling = fillings_[index];
      if (filling.unsettled == 0 || filling.free > level * filling.rising * (1 + fill_tolerance)) continue;
      for (const Constraint::Term& term : constraints_[filling.constraint].terms) {
        User& user = users_[term.demand];
        if (user.running > 0 && user.rate == 0) settle(user, level);
      }
    }
    std::erase_if(open_, [&](int index) { return fillings_[index].unsettled == 0; });
  }
}

}  // namespace rackcast
