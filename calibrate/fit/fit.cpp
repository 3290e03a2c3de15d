#include "calibrate/fit/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "sim/arithmetic.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

constexpr int record_folds = 10;
constexpr std::size_t least_family_to_extrapolate = 8;

// Grade C may set only the parameters of GPUs, networks and programs that no scored run of its kind has. Collectives
// share one home, NCCL's, so for them it is enough that the scored ones left a parameter open.
std::vector<const Parameter*> uncovered(std::vector<const Parameter*> open,
                                        const std::vector<Measurement>& measurements, Subject subject) {
  for (const Measurement& measurement : measurements) {
    if (!measurement.scored() || measurement.subject() != subject || subject == Subject::collective) continue;
    for (const std::string& home : measurement.homes()) {
      std::erase_if(open, [&](const Parameter* parameter) { return parameter->home == home; });
    }
  }
  return open;
}

int nodes_of(const Measurement& measurement) {
  const auto& scenario = std::get<Scenario>(measurement.run);
  return divide_up(measurement.description().gpus, scenario.cluster.node.gpus);
}

// The fold of each member.
std::vector<int> deal_folds(const std::vector<Measurement>& measurements, const std::vector<std::size_t>& members,
                            Folds folds) {
  std::vector<int> fold_of(members.size());
  std::map<std::string, int> families;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const auto family =
        families.try_emplace(measurements[members[index]].family, static_cast<int>(families.size())).first;
    fold_of[index] = folds == Folds::families ? family->second : static_cast<int>(index % record_folds);
  }
  if (folds == Folds::records) Random(1).shuffle(fold_of);
  return fold_of;
}

}  // namespace

bool FittedParameter::on_bound() const { return after <= parameter->low * 1.001 || after >= parameter->high * 0.999; }

Fit::Fit(const std::vector<Measurement>& measurements, const Profile& start, Source source, int threads,
         WorkTally* tally)
    : measurements_(measurements), threads_(threads), tally_(tally), profile_{start.values} {
  for (const Measurement& measurement : measurements) {
    if (measurement.subject() != Subject::flows) continue;
    throw InputError({measurement.file, "scenario.workload.kind", "flows", "bare flows have no parameter to fit",
                      "leave the record out, or score it with a plain validate"});
  }
  std::vector<const Parameter*> open;
  for (const Parameter& parameter : all_parameters()) {
    if (source == Source::one_cluster || !parameter.own_cluster_only) open.push_back(&parameter);
  }
  for (const bool scored : {true, false}) {
    for (const Subject subject :
         {Subject::kernel, Subject::collective, Subject::training, Subject::serving, Subject::rl, Subject::science}) {
      Stage stage{.scored = scored};
      std::vector<const Measurement*> members;
      for (std::size_t index = 0; index < measurements.size(); ++index) {
        const Measurement& measurement = measurements[index];
        if (measurement.held_out || measurement.scored() != scored || measurement.subject() != subject) continue;
        stage.members.push_back(index);
        members.push_back(&measurement);
      }
      if (members.empty()) continue;
      stage.fit = std::make_unique<StageFit>(members, scored ? open : uncovered(open, measurements, subject), profile_,
                                             threads, source);
      for (const Parameter* parameter : stage.fit->fitted()) {
        const double value = std::stod(fmt::format("{:.5g}", stage.fit->profile().value(*parameter)));
        fitted_.push_back({parameter, start.value(*parameter), value, subject, scored});
        profile_.values[parameter->name] = value;
        std::erase(open, parameter);
      }
      if (tally_ != nullptr) tally_->advance(members.size());
      stages_.push_back(std::move(stage));
    }
  }
  std::ranges::sort(fitted_, {}, &FittedParameter::parameter);
}

Predictions Fit::extrapolate() const {
  Predictions predictions(measurements_.size());
  for (const Stage& stage : stages_) {
    if (!stage.scored || measurements_[stage.members.front()].subject() != Subject::training) continue;
    std::map<std::string, std::vector<std::size_t>> families;
    for (const std::size_t member : stage.members) {
      if (!measurements_[member].description().experts) families[measurements_[member].family].push_back(member);
    }
    for (auto& [family, runs] : families) {
      if (runs.size() < least_family_to_extrapolate) continue;
      std::ranges::stable_sort(runs, {}, [&](std::size_t run) { return nodes_of(measurements_[run]); });
      std::vector<bool> left_out;
      left_out.reserve(stage.members.size());
      for (const std::size_t member : stage.members) left_out.push_back(measurements_[member].family == family);
      std::vector<Measurement> small;
      small.reserve(runs.size());
      for (std::size_t index = 0; index < (runs.size() + 1) / 3; ++index) small.push_back(measurements_[runs[index]]);
      const Fit own(small, stage.fit->without(left_out), Source::one_cluster, threads_);
      for (std::size_t index = small.size(); index < runs.size(); ++index) {
        predictions[runs[index]] = predict(measurements_[runs[index]], own.profile());
      }
      if (tally_ != nullptr) tally_->advance(runs.size());
    }
  }
  return predictions;
}

Predictions Fit::cross_validate(Folds folds) const {
  if (folds == Folds::sizes) return extrapolate();
  Predictions predictions = predict_all(measurements_, profile_, threads_);
  for (const Stage& stage : stages_) {
    if (!stage.scored || measurements_[stage.members.front()].subject() == Subject::kernel) continue;
    const std::vector<int> fold_of = deal_folds(measurements_, stage.members, folds);
    for (int fold = 0; fold <= *std::ranges::max_element(fold_of); ++fold) {
      std::vector<bool> left_out(fold_of.size());
      std::transform(fold_of.begin(), fold_of.end(), left_out.begin(), [fold](int own) { return own == fold; });
      const Profile profile = stage.fit->without(left_out);
      for (std::size_t index = 0; index < left_out.size(); ++index) {
        if (left_out[index]) predictions[stage.members[index]] = predict(measurements_[stage.members[index]], profile);
      }
      if (tally_ != nullptr) tally_->advance(std::ranges::count(fold_of, fold));
    }
  }
  return predictions;
}

}  // namespace rackcast
