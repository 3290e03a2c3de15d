#include "calibrate/fit/stage_fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "scenarios/study/parallel.hpp"

namespace rackcast {
namespace {

constexpr double slope_step = 0.02;
// Any change reorders a server's requests, which moves its latencies by a percent or so.
constexpr double serving_slope_step = 0.1;
constexpr int most_linearisations = 8;
constexpr DescentLimits fit_limits;
constexpr DescentLimits fold_limits{.steps = 2, .least_gain = 0.3};
// How far a run may have moved, in units of its noise, before it is simulated again or its slopes are measured again.
constexpr double fit_drift = 0.05;
constexpr double fold_drift = 0.5;
constexpr double slope_drift = 0.5;
constexpr double scan_step = 0.1;
constexpr double scan_must_leave = 0.6;
// The runs of one source share its mistakes, so beyond this many they count for less and less.
constexpr double independent_runs = 8;
constexpr double independent_points = 8;

// How far a right model would still miss such a figure.
double noise_of(const MeasuredFigure& figure) {
  switch (figure.kind) {
    case FigureKind::kernel_time:
    case FigureKind::overlap_slowdown:
      return 0.04;
    case FigureKind::collective_time:
      return figure.size >= mebibytes(64) ? 0.04 : 0.12;
    case FigureKind::step_time:
      return 0.035;
    case FigureKind::peak_memory:
      return 0.08;
    case FigureKind::rl_step:
    case FigureKind::rollout:
    case FigureKind::log_probs:
    case FigureKind::update:
    case FigureKind::weight_sync:
      return 0.15;
    case FigureKind::ttft:
      return 0.4;
    default:
      return 0.07;
  }
}

// Whether some trainer ran both on that home's GPUs and on others. Only then can steps tell the two apart.
bool has_second_gpu(const std::string& home, std::span<const Measurement* const> runs) {
  std::map<std::string, std::set<std::string>> gpus_by_trainer;
  for (const Measurement* run : runs) {
    const LeftOutError described = run->description();
    gpus_by_trainer[described.software].insert("gpu." + described.architecture);
  }
  return std::ranges::any_of(gpus_by_trainer,
                             [&](const auto& entry) { return entry.second.size() > 1 && entry.second.contains(home); });
}

// Clusters differ most in their networks, then in their software, then in their GPUs. What all GPUs share only single
// kernels can correct: the wait for the slowest GPU would otherwise be learnt from small runs, and magnified on large.
double spread_of(const Parameter& parameter, Source source, std::span<const Measurement* const> runs) {
  if (source == Source::many_clusters) return parameter.spread;
  const Subject subject = runs.front()->subject();
  if (parameter.home == "kernels") return parameter.spread * (subject == Subject::kernel ? 1 : 0.01);
  // A model of GPU is the same everywhere, so a step that is slow on it alone is put down to the site's software.
  if (subject == Subject::training && parameter.home.starts_with("gpu.") && !has_second_gpu(parameter.home, runs)) {
    return parameter.spread * 0.01;
  }
  // A lone curve can be followed only by letting NCCL's own parameters move too.
  if (parameter.home == "nccl") return parameter.spread * (runs.size() == 1 && subject == Subject::collective ? 4 : 1);
  double width = parameter.home.starts_with("network.") ? 6 : (parameter.home.starts_with("software.") ? 3 : 2);
  // Products are most of any step, so their speed carries a site's pace to other GPUs and models most evenly.
  if (subject == Subject::training && parameter.name.ends_with(".product_speed")) width *= 3;
  // Among so few runs none can be told for an outlier, so they are taken at their word.
  return parameter.spread * width * (runs.size() < 3 && subject != Subject::kernel ? 2 : 1);
}

std::vector<double> places(const RobustProblem& problem) {
  std::vector<double> logarithms;
  logarithms.reserve(problem.unknowns.size());
  for (const RobustProblem::Unknown& unknown : problem.unknowns) logarithms.push_back(unknown.at);
  return logarithms;
}

double share_too_slow(const RobustProblem& problem) {
  const auto rows = std::ranges::count_if(problem.rows, [](const RobustProblem::Row& row) { return row.error > 0.2; });
  return static_cast<double>(rows) / static_cast<double>(problem.rows.size());
}

std::vector<bool> identified(const RobustProblem& problem) {
  std::vector<bool> known;
  for (const double gain : information(problem)) known.push_back(gain > 1);
  return known;
}

}  // namespace

StageFit::StageFit(std::vector<const Measurement*> measurements, const std::vector<const Parameter*>& open,
                   const Profile& start, int threads, Source source)
    : measurements_(std::move(measurements)), parameters_(open), start_{start.values}, threads_(threads) {
  std::map<std::string, double> family_sizes;
  for (const Measurement* measurement : measurements_) ++family_sizes[measurement->family];
  for (const Measurement* measurement : measurements_) {
    first_row_.push_back(problem_.rows.size());
    const double crowding =
        measurement->subject() == Subject::kernel ? 1 : family_sizes[measurement->family] / independent_runs;
    const double weight = std::min(1.0, independent_points / static_cast<double>(measurement->figures.size())) /
                          std::sqrt(std::max(1.0, crowding));
    for (const MeasuredFigure& figure : measurement->figures) {
      problem_.rows.push_back({0, noise_of(figure), weight});
    }
  }
  first_row_.push_back(problem_.rows.size());
  for (const Parameter* parameter : parameters_) {
    const double centre = std::log(start.value(*parameter));
    problem_.unknowns.push_back({centre, centre, spread_of(*parameter, source, measurements_), std::log(parameter->low),
                                 std::log(parameter->high)});
  }

  move_to(problem_, places(problem_));
  if (source == Source::one_cluster) scan_nic_shares();
  steepest_.resize(measurements_.size());
  sloped_at_.resize(measurements_.size());
  simulated_.resize(measurements_.size());
  measure_slopes();
  keep_identified();
  if (parameters_.empty()) {
    profile_ = start_;
    return;
  }
  const std::vector<bool> free(parameters_.size(), true);
  follow(problem_, solve(problem_, free, fit_limits.longest_step, true), simulated_, fit_drift);
  minimise(
      problem_, [&](RobustProblem& trial) { follow(trial, places(trial), simulated_, fit_drift); },
      [&](RobustProblem& /*problem*/) { measure_slopes(); }, fit_limits, most_linearisations);
  // The last trial may have been turned down, and the folds start from here.
  follow(problem_, places(problem_), simulated_, fit_drift);
  profile_ = profile_at(places(problem_));
}

// A network can be many times slower than its rating, and until it binds no slope points that way. Where one much lower
// share explains most of the misfit, the fit starts there.
void StageFit::scan_nic_shares() {
  const Subject subject = measurements_.front()->subject();
  if (subject == Subject::kernel || problem_.rows.size() < 3 || !measurements_.front()->scored()) return;
  for (std::size_t unknown = 0; unknown < parameters_.size(); ++unknown) {
    const Parameter& parameter = *parameters_[unknown];
    const auto crosses = [&](const Measurement* run) { return std::ranges::count(run->homes(), parameter.home) > 0; };
    if (!parameter.name.ends_with(".nic_share") || std::ranges::none_of(measurements_, crosses)) continue;
    const RobustProblem usual = problem_;
    RobustProblem trial = problem_;
    double least_cost = robust_cost(usual) * scan_must_leave;
    for (int step = 1;; ++step) {
      std::vector<double> logarithms = places(usual);
      logarithms[unknown] -= step * scan_step;
      if (logarithms[unknown] < usual.unknowns[unknown].low) break;
      move_to(trial, logarithms);
      trial.unknowns[unknown].centre = logarithms[unknown];
      // Runs that went faster than this share allows disprove it.
      if (share_too_slow(trial) > share_too_slow(usual) + 0.1) break;
      if (robust_cost(trial) >= least_cost) continue;
      least_cost = robust_cost(trial);
      problem_ = trial;
    }
    start_.values[parameter.name] = std::exp(problem_.unknowns[unknown].centre);
  }
}

Profile StageFit::profile_at(const std::vector<double>& logarithms) const {
  Profile profile = start_;
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    if (logarithms[index] == problem_.unknowns[index].centre) continue;
    const Parameter& parameter = *parameters_[index];
    profile.values[parameter.name] = std::clamp(std::exp(logarithms[index]), parameter.low, parameter.high);
  }
  return profile;
}

void StageFit::move_to(RobustProblem& problem, const std::vector<double>& logarithms) const {
  std::vector<Simulated> never(measurements_.size());
  follow(problem, logarithms, never, 0);
}

double StageFit::drift(std::size_t measurement, const std::vector<double>& from, const std::vector<double>& to) const {
  // Only training and serving are slow enough to be worth the approximation.
  const Subject subject = measurements_[measurement]->subject();
  if (from.empty() || (subject != Subject::training && subject != Subject::serving)) {
    return std::numeric_limits<double>::infinity();
  }
  double most = 0;
  for (const auto& [unknown, slope] : steepest_[measurement]) most += slope * std::abs(to[unknown] - from[unknown]);
  return most;
}

void StageFit::follow(RobustProblem& problem, const std::vector<double>& logarithms, std::vector<Simulated>& last,
                      double tolerance) const {
  const Profile profile = profile_at(logarithms);
  for (std::size_t index = 0; index < logarithms.size(); ++index) problem.unknowns[index].at = logarithms[index];
  for_each_index(measurements_.size(), threads_, [&](std::size_t index) {
    const Measurement& measurement = *measurements_[index];
    const std::span rows(problem.rows.data() + first_row_[index], measurement.figures.size());
    if (rows.front().weight == 0) return;
    Simulated& from = last[index];
    if (drift(index, from.logarithms, logarithms) >= tolerance) {
      from = {logarithms, predict(measurement, profile)};
      for (std::size_t at = 0; at < rows.size(); ++at) {
        from.errors[at] = std::log(from.errors[at] / measurement.figures[at].measured);
      }
    }
    for (std::size_t at = 0; at < rows.size(); ++at) {
      rows[at].error = from.errors[at];
      for (const auto& [unknown, slope] : rows[at].slopes) {
        rows[at].error += slope * (logarithms[unknown] - from.logarithms[unknown]);
      }
    }
  });
}

void StageFit::measure_slopes() {
  const std::vector<double> logarithms = places(problem_);
  const double step = measurements_.front()->subject() == Subject::serving ? serving_slope_step : slope_step;
  const auto step_of = [&](std::size_t unknown) {
    return logarithms[unknown] + step > problem_.unknowns[unknown].high ? -step : step;
  };
  const Profile here = profile_at(logarithms);
  for_each_index(measurements_.size(), threads_, [&](std::size_t index) {
    const Measurement& measurement = *measurements_[index];
    const std::span rows(problem_.rows.data() + first_row_[index], measurement.figures.size());
    if (drift(index, sloped_at_[index], logarithms) < slope_drift) return;
    const std::vector<std::string> homes = measurement.homes();
    // Training and serving are slow to predict, so a parameter that did nothing to a run at first is not tried again.
    // One that did is, even after a slope of zero: it may only have stood on a plateau.
    const bool known_only = !sloped_at_[index].empty() && measurement.subject() >= Subject::training;
    sloped_at_[index] = logarithms;
    for (RobustProblem::Row& row : rows) row.slopes.clear();
    const std::vector<double> unmoved = predict_roughly(measurement, here);
    Profile moved = here;
    for (std::size_t unknown = 0; unknown < parameters_.size(); ++unknown) {
      const Parameter& parameter = *parameters_[unknown];
      if (std::ranges::find(homes, parameter.home) == homes.end()) continue;
      if (known_only && !steepest_[index].contains(static_cast<int>(unknown))) continue;
      moved.values[parameter.name] = std::exp(logarithms[unknown] + step_of(unknown));
      const std::vector<double> predicted = predict_roughly(measurement, moved);
      moved.values[parameter.name] = here.value(parameter);
      for (std::size_t at = 0; at < rows.size(); ++at) {
        const double slope = std::log(predicted[at] / unmoved[at]) / step_of(unknown);
        if (std::abs(slope) <= 1e-5) continue;
        rows[at].slopes.push_back({static_cast<int>(unknown), slope});
        double& steepest = steepest_[index][static_cast<int>(unknown)];
        steepest = std::max(steepest, std::abs(slope) / rows[at].noise);
      }
    }
  });
}

void StageFit::keep_identified() {
  const std::vector<bool> known = identified(problem_);
  std::vector<int> new_index(known.size(), -1);
  int kept = 0;
  for (std::size_t index = 0; index < known.size(); ++index) {
    if (!known[index]) continue;
    parameters_[kept] = parameters_[index];
    problem_.unknowns[kept] = problem_.unknowns[index];
    new_index[index] = kept++;
  }
  parameters_.resize(kept);
  problem_.unknowns.resize(kept);
  for (RobustProblem::Row& row : problem_.rows) {
    for (RobustProblem::Slope& slope : row.slopes) slope.unknown = new_index[slope.unknown];
    std::erase_if(row.slopes, [](const RobustProblem::Slope& slope) { return slope.unknown < 0; });
  }
  for (std::map<int, double>& slopes : steepest_) {
    for (const auto& [unknown, slope] : std::exchange(slopes, {})) {
      if (new_index[unknown] >= 0) slopes[new_index[unknown]] = slope;
    }
  }
  std::ranges::fill(sloped_at_, places(problem_));
}

Profile StageFit::without(const std::vector<bool>& left_out) const {
  RobustProblem rest = problem_;
  for (std::size_t index = 0; index < measurements_.size(); ++index) {
    for (std::size_t row = first_row_[index]; left_out[index] && row < first_row_[index + 1]; ++row) {
      rest.rows[row].weight = 0;
    }
  }
  const std::vector<bool> free = identified(rest);
  constexpr double anywhere = 100;
  std::vector<Simulated> last = simulated_;
  follow(rest, solve(rest, free, anywhere, true), last, fold_drift);
  descend(rest, free, [&](RobustProblem& trial) { follow(trial, places(trial), last, fold_drift); }, fold_limits);
  return profile_at(places(rest));
}

}  // namespace rackcast
