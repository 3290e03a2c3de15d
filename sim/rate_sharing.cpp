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
constexpr std::ptrdiff_t admitted_at_once = 16;
constexpr float overfilled = 1 + 1e-4F;  // beyond what rounding explains
constexpr int word_bits = 64;

std::uint64_t bit_of(DemandId demand) { return std::uint64_t{1} << static_cast<unsigned>(demand % word_bits); }

}  // namespace

RateSharing::RateSharing(std::span<const Demand* const> demands)
    : constraints_(binding_constraints(demands)), users_(demands.size()), fillings_(constraints_.size()) {
  std::vector<int> tightest_of(demands.size(), -1);
  for (int index = 0; index < std::ssize(constraints_); ++index) {
    for (const Constraint::Term& term : constraints_[index].terms) {
      User& user = users_[term.demand];
      user.watched.push_back({index, static_cast<float>(term.seconds_per_byte)});
      if (term.seconds_per_byte <= user.tightest) continue;
      user.tightest = term.seconds_per_byte;
      tightest_of[term.demand] = index;
    }
  }
  find_neighbours();
  if (constraints_.size() <= few_constraints * demands.size()) {
    for (int index = 0; index < std::ssize(constraints_); ++index) admit(index);
    return;
  }
  loads_.resize(constraints_.size());
  for (const int index : tightest_of) {
    if (index >= 0) admit(index);
  }
}

void RateSharing::find_neighbours() {
  unreached_.resize(users_.size() / word_bits + 1);
  std::vector<std::uint64_t> found(unreached_.size());
  for (User& user : users_) {
    for (const Watch& watch : user.watched) {
      for (const Constraint::Term& term : constraints_[watch.constraint].terms) {
        const int word = term.demand / word_bits;
        if (found[word] == 0) user.neighbours.push_back({word});
        found[word] |= bit_of(term.demand);
      }
    }
    for (DemandWord& entry : user.neighbours) entry.members = std::exchange(found[entry.word], 0);
  }
}

void RateSharing::admit(int constraint) {
  if (std::exchange(fillings_[constraint].admitted, true)) return;
  for (const Constraint::Term& term : constraints_[constraint].terms) {
    users_[term.demand].uses.push_back({constraint, term.seconds_per_byte});
  }
}

// Admits the links that the last solution overfills most. Returns whether there were any.
bool RateSharing::admit_overfilled() {
  if (loads_.empty()) return false;
  std::ranges::fill(loads_, 0.0F);
  for (const DemandId id : touched_) {
    const auto rate = static_cast<float>(users_[id].rate * users_[id].running);
    for (const Watch& watch : users_[id].watched) loads_[watch.constraint] += rate * watch.seconds_per_byte;
  }
  open_.clear();
  for (int index = 0; index < std::ssize(loads_); ++index) {
    if (loads_[index] > overfilled) open_.push_back(index);
  }
  const auto worst = open_.begin() + std::min(std::ssize(open_), admitted_at_once);
  std::partial_sort(open_.begin(), worst, open_.end(),
                    [&](int a, int b) { return std::pair(loads_[a], a) > std::pair(loads_[b], b); });
  std::for_each(open_.begin(), worst, [&](int index) { admit(index); });
  return !open_.empty();
}

std::span<const DemandId> RateSharing::change(DemandId demand, int transfers) {
  users_[demand].running += transfers;
  find_touched(demand);
  if (touched_.empty()) return touched_;
  if (touched_.size() == 1) {
    User& alone = users_[touched_.front()];
    alone.rate = 1 / (alone.tightest * alone.running);
    return touched_;
  }

  std::ranges::sort(touched_);
  std::uint64_t running_set = 0;
  for (const DemandId id : touched_) running_set = mix(mix(running_set, id), users_[id].running);
  if (const auto known = solved_.find(running_set); known != solved_.end()) {
    for (std::size_t i = 0; i < touched_.size(); ++i) users_[touched_[i]].rate = known_rates_[known->second + i];
    return touched_;
  }
  fill();
  while (admit_overfilled()) fill();
  if (known_rates_.size() < most_remembered_rates) {
    solved_.emplace(running_set, known_rates_.size());
    for (const DemandId id : touched_) known_rates_.push_back(users_[id].rate);
  }
  return touched_;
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
      Filling& filling = fillings_[use.constraint];
      if (filling.unsettled == 0) {
        filling = {.admitted = true};
        open_.push_back(use.constraint);
      }
      filling.rising += use.seconds_per_byte * user.running;
      ++filling.unsettled;
    }
  }

  const auto settle = [&](User& user, double rate) {
    user.rate = rate;
    for (const Use& use : user.uses) {
      Filling& filling = fillings_[use.constraint];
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
      for (const Constraint::Term& term : constraints_[index].terms) {
        User& user = users_[term.demand];
        if (user.running > 0 && user.rate == 0) settle(user, level);
      }
    }
    std::erase_if(open_, [&](int index) { return fillings_[index].unsettled == 0; });
  }
}

}  // namespace rackcast
