#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "models/training/search/trials.hpp"

namespace rackcast::training {

// Settings of the switches, each quicker than the next but perhaps larger, or against a rule of the trainer.
using SwitchLadder = std::vector<Switches>;

// Sets the switches that the user left out. Where the quickest is not known beforehand, it times the layers under each.
class SwitchChoice {
 public:
  using TimeLayers = std::function<Seconds(const Plan& shape, const Switches& switches)>;

  // The job and the offers must outlive it.
  SwitchChoice(const TrainingJob& job, const TrainerOffers& offers, TimeLayers time_layers);

  // One ladder, or two where neither's first setting is sure to be the quicker. They last as long as this does.
  const std::vector<SwitchLadder>& ladders(const Plan& shape);

 private:
  template <class T>
  std::optional<T> quickest(const Plan& shape, Switches switches, std::optional<T> Switches::* key,
                            const std::vector<T>& values) const;

  const TrainingJob& job_;
  const TrainerOffers& offers_;
  TimeLayers time_layers_;
  std::map<std::pair<int, int>, std::vector<SwitchLadder>> ladders_;  // by the sizes of the expert group
};

}  // namespace rackcast::training
