#include <fmt/core.h>

#include <algorithm>

#include "scenarios/verdict/ranking.hpp"
#include "scenarios/verdict/verdict.hpp"
#include "scenarios/verdict/wording.hpp"
#include "scenarios/workloads/queue/queue_pools.hpp"

namespace rackcast {
namespace {

// Judgements, not fits: what other jobs of the same kind would move a difference in waits by, as a share of the waits,
// and what the model gets wrong differently in the speeds of two kinds of GPU.
constexpr double unshared_wait_noise = 0.2;
constexpr double unshared_speed_error = 0.1;
constexpr double noteworthy_stranded_share = 0.005;

const QueueOutcome& queue_of(const Result& result) { return std::get<QueueOutcome>(result.outcome); }

std::vector<std::string> timed_architectures(const Result& result) {
  std::vector<std::string> names;
  if (queue_of(result).speeds.empty()) return names;
  for (const ClusterGroup& group : queue_groups(result.scenario)) names.push_back(group.node.gpu.architecture);
  return names;
}

std::string wait_words(const Result& result) {
  const Seconds wait = queue_of(result).waits.all.mean;
  return wait.value > 0 ? time_words(wait) : "none";
}

std::string turnaround_sentence(const Verdict& verdict, const Result& fast, const Result& next) {
  if (standing_of(fast) != standing_of(next))
    return fmt::format("Only {} carries the jobs as asked.", name_words(fast.name()));
  const std::string times =
      fmt::format("{} from submission to end against {} (time spent waiting: {} against {})",
                  time_words(fast.summary.time), time_words(next.summary.time), wait_words(fast), wait_words(next));
  if (verdict.too_close_to_call) {
    return fmt::format("{} and {} are too close to call: the mean job takes {}.", name_words(fast.name()),
                       name_words(next.name()), times);
  }
  return fmt::format("{} returns jobs sooner than {}: the mean job takes {}.", name_words(fast.name()),
                     name_words(next.name()), times);
}

std::string job_price_sentence(const Result& cheapest, const Result& other) {
  const auto price = [](const Result& result) { return dollar_words(usd_for_work(result)); };
  if (standing_of(cheapest) != standing_of(other)) return fmt::format("It costs {} a job.", price(cheapest));
  if (price(cheapest) == price(other)) {
    return fmt::format("{} and {} cost the same, {} a job.", name_words(cheapest.name()), name_words(other.name()),
                       price(cheapest));
  }
  return fmt::format("{} is the cheapest for the work, at {} a job against {} for {}.", name_words(cheapest.name()),
                     price(cheapest), price(other), name_words(other.name()));
}

void add_room_sentences(std::vector<std::string>& sentences, const std::vector<Result>& results) {
  const auto room = [](const Result& result) {
    const std::optional<Runaway>& runaway = queue_of(result).runaway;
    return runaway && queue_of(result).load_curve.size() > 1 ? runaway->demand.value_or(0) : 0;
  };
  const auto [tight, roomy] = std::ranges::minmax_element(results, {}, room);
  if (room(*tight) > 0 && tight != roomy) {
    sentences.push_back(
        fmt::format("Waits grow without limit at {:.2f} times this demand on {}, and at {:.2f} times on {}.",
                    room(*roomy), name_words(roomy->name()), room(*tight), name_words(tight->name())));
  }
  const auto stranded = [](const Result& result) { return queue_of(result).usage.shares.stranded; };
  const auto [least, most] = std::ranges::minmax_element(results, {}, stranded);
  if (stranded(*most) - stranded(*least) > noteworthy_stranded_share) {
    sentences.push_back(
        fmt::format("GPUs left stranded on partly used nodes waste {} of the GPUs' time on {}, and {} on {}.",
                    percent_words(stranded(*most)), name_words(most->name()), percent_words(stranded(*least)),
                    name_words(least->name())));
  }
}

}  // namespace

std::optional<double> QueueKind::unshared_error(const Result& a, const Result& b) const {
  const bool drawn = std::get<QueueWorkload>(a.scenario.workload).source != QueueWorkload::Source::list;
  const Seconds wait = (queue_of(a).waits.all.mean + queue_of(b).waits.all.mean) / 2;
  return (drawn ? unshared_wait_noise * (wait / std::max(a.summary.time, b.summary.time)) : 0) +
         (timed_architectures(a) != timed_architectures(b) ? unshared_speed_error : 0);
}

std::optional<Verdict> QueueKind::judge(const std::vector<Result>& results) const {
  const auto by_time = ranked_by(results, [](const Result& result) { return result.summary.time.value; });
  const auto by_cost = ranked_by(results, usd_for_work);
  Verdict verdict{.fastest = by_time[0], .cheapest = by_cost[0], .runner_up = by_time[1]};
  const Result& fast = results[verdict.fastest];
  const Result& next = results[verdict.runner_up];
  verdict.gap = next.summary.time / fast.summary.time - 1;
  verdict.margin = Ratios(results).margin(verdict.fastest, verdict.runner_up);
  verdict.too_close_to_call = standing_of(fast) == standing_of(next) && verdict.gap <= verdict.margin;
  const std::size_t dearer = verdict.cheapest == verdict.fastest ? by_cost[1] : verdict.fastest;
  verdict.sentences = {turnaround_sentence(verdict, fast, next),
                       job_price_sentence(results[verdict.cheapest], results[dearer])};
  add_room_sentences(verdict.sentences, results);
  add_shortfalls(verdict.sentences, results);
  return verdict;
}

}  // namespace rackcast
