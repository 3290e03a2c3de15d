#include "scenarios/study/spread/pieces.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "scenarios/keys/names.hpp"

namespace rackcast {

void do_shard_pieces(StudyShard& shard, std::size_t count, const StudyControl& control,
                     const std::function<void(std::size_t)>& work) {
  shard.pieces = count;
  const std::size_t own = shard.shard.share_of(count);
  std::atomic<std::size_t> done = 0;
  WorkTally tally(control, own);
  for_each_index(own, control.threads, [&](std::size_t turn) {
    if (control.cancelled && control.cancelled()) return;
    try {
      work(turn * static_cast<std::size_t>(shard.shard.count) + static_cast<std::size_t>(shard.shard.index - 1));
    } catch (const StudyCancelled&) {
      return;
    }
    ++done;
    tally.advance();
  });
  shard.done = done;
}

void require_pieces(const std::vector<Scenario>& scenarios) {
  if (std::ranges::any_of(scenarios, [](const Scenario& each) { return kind_of(each).splits_into_pieces(); })) return;
  const Scenario& first = scenarios.front();
  throw first.origin.locate(InputError(
      {"", "workload.kind", std::string(kind_of(first).name()),
       fmt::format("run and compare can split only a {} workload into shards",
                   join_words(kinds_that(&WorkloadKind::splits_into_pieces), "or")),
       "leave out --shard and --slurm, or use sweep, which shards any workload by its variants and points"}));
}

void evaluate_pieces(StudyShard& shard, const std::vector<Scenario>& scenarios, EvaluateOptions options,
                     const StudyControl& control) {
  require_pieces(scenarios);
  options.findings = shard.findings.get();
  std::vector<std::shared_ptr<const Profile>> profiles;
  std::vector<std::function<void()>> pieces;
  for (const Scenario& scenario : scenarios) {
    try {
      const Profile& profile = *profiles.emplace_back(profile_of(scenario));
      std::ranges::move(kind_of(scenario).pieces(scenario, profile, options), std::back_inserter(pieces));
    } catch (const InputError& error) {
      throw scenario.origin.locate(error);
    }
  }
  do_shard_pieces(shard, pieces.size(), control, [&](std::size_t piece) { pieces[piece](); });
}

}  // namespace rackcast
