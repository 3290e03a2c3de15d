#include "scenarios/verdict/overturns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "scenarios/verdict/wording.hpp"

namespace rackcast {
namespace {

std::string term_words(double value, const std::string& unit) {
  if (unit == "share") return percent_words(value);
  if (unit == "years") return fmt::format("{:.2g} years", value);
  if (unit == "usd_per_gpu_hour") return dollar_words(value) + " a GPU-hour";
  if (unit == "usd_per_kwh") return dollar_words(value) + " a kWh";
  return dollar_words(value) + (unit == "usd_per_kw_month" ? " a kW-month" : "");
}

std::span<const JobResult> jobs_in(const Result& result) { return kind_of(result.scenario).jobs(result); }

double usd_of_jobs(std::span<const JobResult> jobs) {
  return std::accumulate(jobs.begin(), jobs.end(), 0.0, [](double sum, const JobResult& job) { return sum + job.usd; });
}

class OverturnFinder {
 public:
  OverturnFinder(std::size_t choice, std::size_t rival, const std::vector<Result>& results,
                 std::span<const Candidate> candidates, const Ratios& ratios)
      : choice_(choice), rival_(rival), results_(results), candidates_(candidates), ratios_(ratios) {
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (candidates[index].can_win && ratios.cost(index, choice).value >= ratios.cost(rival, choice).value) {
        dearer_.push_back(index);
      }
    }
    std::erase(dearer_, choice);
  }

  std::vector<Overturn> take() { return std::move(found_); }

  void add_price() {
    const Sensitivity price = winning_price(candidates_[choice_], candidates_[rival_]);
    if (price.value <= 0) return;
    Overturn& overturn = found_.emplace_back(Overturn{price.input, rival_, price.unit, price.value, price.flips_at});
    overturn.sentence = price.flips_at
                            ? fmt::format("{} wins if its {} falls by {}, from {} to {}.", named(rival_), price.input,
                                          percent_words(std::max(0.0, 1 - *price.flips_at / price.value)),
                                          dollar_words(price.value), term_words(*price.flips_at, price.unit))
                            : fmt::format("No {} would make {} win: running it costs more than {} does in all.",
                                          price.input, named(rival_), named(choice_));
  }

  // For each term, the variant that wins after the least change.
  void add_terms() {
    std::vector<Overturn> nearest;
    const auto distance = [](const Overturn& one) { return std::abs(std::log(one.flips_at.value_or(0) / one.value)); };
    for (const std::size_t index : dearer_) {
      for (const Sensitivity& term : winning_terms(candidates_[choice_], candidates_[index])) {
        const Overturn overturn{term.input, index, term.unit, term.value, term.flips_at};
        const auto known = std::ranges::find(nearest, term.input, &Overturn::input);
        if (known == nearest.end()) {
          nearest.push_back(overturn);
        } else if (distance(overturn) < distance(*known)) {
          *known = overturn;
        }
      }
    }
    std::ranges::stable_sort(nearest, {}, distance);
    for (Overturn& term : nearest) {
      const double flips_at = term.flips_at.value_or(0);
      term.sentence = fmt::format("{} wins if the {} {} from {} to {}.", named(term.winner), term.input,
                                  flips_at > term.value ? "rises" : "falls", term_words(term.value, term.unit),
                                  term_words(flips_at, term.unit));
      found_.push_back(std::move(term));
    }
  }

  // One job's share grows, and the others shrink in proportion. The gap in cost is a line in that share.
  void add_mix() {
    const std::span<const JobResult> own = jobs_in(results_[choice_]);
    if (own.size() < 2) return;
    Overturn nearest{.input = "mix", .winner = rival_, .unit = "share"};
    for (const std::size_t index : dearer_) {
      const std::span<const JobResult> theirs = jobs_in(results_[index]);
      const double gap = usd_of_jobs(theirs) - usd_of_jobs(own);
      for (const JobResult& job : own) {
        const auto same = std::ranges::find(theirs, job.name, &JobResult::name);
        if (same == theirs.end() || same->share != job.share || same->usd >= job.usd || job.share >= 1) continue;
        const double saved = (job.usd - same->usd) / job.share;
        const double lost = (gap + job.usd - same->usd) / (1 - job.share);
        const double share = lost / (lost + saved);
        if (nearest.flips_at && share - job.share >= *nearest.flips_at - nearest.value) continue;
        nearest = {"mix", index, "share", job.share, share, job.name};
      }
    }
    nearest.sentence =
        nearest.flips_at
            ? fmt::format("{} wins if the {} job grows from {} to {} of the mix.", named(nearest.winner), nearest.job,
                          percent_words(nearest.value), percent_words(*nearest.flips_at))
            : fmt::format("No other mix of these jobs would change the choice: {} is the cheapest for each.",
                          named(choice_));
    found_.push_back(std::move(nearest));
  }

  void add_speed(bool close_call) {
    const Ratio cost = ratios_.cost(rival_, choice_);
    if (cost.low == cost.high || !std::isfinite(cost.value)) return;
    const double speed = ratios_.speed(rival_, choice_).value;
    Overturn overturn{"speed", rival_, "ratio", speed, speed * cost.value};
    if (close_call) {
      narrow_to_one_job(overturn);
      overturn.sentence = fmt::format(
          "One measurement would settle it: time the {}job on both. {} wins if it is at least {:.3f} times as fast "
          "as {}, where {:.3f} is predicted.",
          overturn.job.empty() ? "" : overturn.job + " ", named(rival_), overturn.flips_at.value_or(0), named(choice_),
          overturn.value);
    } else {
      overturn.sentence = fmt::format("{} would have to be {} {} predicted, which is beyond the 90% interval.",
                                      named(rival_), faster_words(cost.value), cost.value < 2 ? "than" : "as");
    }
    found_.push_back(std::move(overturn));
  }

  void add_time(const std::vector<double>& times) {
    std::size_t fastest = choice_;
    for (std::size_t index = 0; index < times.size(); ++index) {
      if (candidates_[index].can_win && times[index] < times[fastest]) fastest = index;
    }
    const double lead = times[choice_] / times[fastest];
    if (lead - 1 <= ratios_.margin(fastest, choice_)) return;
    found_.push_back({.input = "time",
                      .winner = fastest,
                      .unit = "ratio",
                      .value = lead,
                      .sentence = fmt::format(
                          "{} wins if time matters more than money: it is {}, and costs {} for the work.",
                          named(fastest), faster_words(lead), dearer_words(ratios_.cost(fastest, choice_).value))});
  }

 private:
  std::string named(std::size_t index) const { return name_words(results_[index].name()); }

  // Of a mix, the job with the most doubt among those that could close the whole gap.
  void narrow_to_one_job(Overturn& overturn) const {
    const std::span<const JobResult> theirs = jobs_in(results_[rival_]);
    const std::span<const JobResult> own = jobs_in(results_[choice_]);
    const std::vector<double> doubts = ratios_.doubts_by_job(rival_, choice_);
    const double gap = usd_of_jobs(theirs) - usd_of_jobs(own);
    double most = 0;
    for (std::size_t index = 0; index < theirs.size(); ++index) {
      const JobResult& job = theirs[index];
      if (doubts[index] <= most || job.usd <= gap) continue;
      most = doubts[index];
      const Summary& rivals = job.result->summary;
      const Summary& choices = std::ranges::find(own, job.name, &JobResult::name)->result->summary;
      overturn.job = job.name;
      overturn.value = rivals.amount / choices.amount * (choices.time / rivals.time);
      overturn.flips_at = overturn.value * job.usd / (job.usd - gap);
    }
  }

  std::size_t choice_, rival_;
  const std::vector<Result>& results_;
  std::span<const Candidate> candidates_;
  const Ratios& ratios_;
  std::vector<std::size_t> dearer_;  // the rival, and those behind it
  std::vector<Overturn> found_;
};

}  // namespace

std::vector<Overturn> find_overturns(const Recommendation& advice, const std::vector<Result>& results,
                                     std::span<const Candidate> candidates, const Ratios& ratios,
                                     const std::vector<double>& times) {
  if (!advice.choice || !advice.rival) return {};
  OverturnFinder finder(*advice.choice, *advice.rival, results, candidates, ratios);
  const double cost = ratios.cost(*advice.rival, *advice.choice).value;
  if (cost > 1 + twin_costs) {
    finder.add_price();
    finder.add_mix();
    finder.add_terms();
  }
  if (!advice.for_speed) finder.add_speed(advice.close_call);
  finder.add_time(times);
  std::vector<Overturn> found = finder.take();
  if (advice.for_speed && cost < 1 - twin_costs) {
    found.insert(found.begin(),
                 {.input = "time",
                  .winner = *advice.rival,
                  .unit = "ratio",
                  .value = times[*advice.choice] / times[*advice.rival],
                  .sentence = fmt::format("{} wins if only the cost of the work matters, and not its time.",
                                          name_words(results[*advice.rival].name()))});
  }
  return found;
}

}  // namespace rackcast
