#include "calibrate/fit/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "sim/random.hpp"

namespace rackcast {
namespace {

constexpr int record_folds = 10;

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

Fit::Fit(const std::vector<Measurement>& measurements, const Profile& start, int threads)
    : measurements_(measurements), threads_(threads), profile_{start.values} {
  std::vector<const Parameter*> open;
  for (const Parameter& parameter : all_parameters()) open.push_back(&parameter);
  for (const bool scored : {true, false}) {
    for (const Subject subject : {Subject::kernel, Subject::collective, Subject::training, Subject::serving}) {
      Stage stage{.scored = scored};
      std::vector<const Measurement*> members;
      for (std::size_t index = 0; index < measurements.size(); ++index) {
        const Measurement& measurement = measurements[index];
        if (measurement.held_out || measurement.scored() != scored || measurement.subject() != subject) continue;
        stage.members.push_back(index);
        members.push_back(&measurement);
      }
      if (members.empty()) continue;
      stage.fit = std::make_unique<StageFit>(members, open, profile_, threads);
      for (const Parameter* parameter : stage.fit->fitted()) {
        const double value = std::stod(fmt::format("{:.5g}", stage.fit->profile().value(*parameter)));
        fitted_.push_back({parameter, start.value(*parameter), value, subject, scored});
        profile_.values[parameter->name] = value;
        std::erase(open, parameter);
      }
      stages_.push_back(std::move(stage));
    }
  }
  std::ranges::sort(fitted_, {}, &FittedParameter::parameter);
}

Predictions Fit::cross_validate(Folds folds) const {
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
    }
  }
  return predictions;
}

}  // namespace rackcast
