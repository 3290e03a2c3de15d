#pragma once

#include "models/training/folding/step_builder.hpp"

namespace rackcast::training {

// How closely a step among neighbours is looked at.
struct Sampling {
  int moments = 0;        // of the neighbours' steps at which it begins; none leaves the neighbours out
  double tasks = 0;       // that all those runs may take together, where fewer micro-batches can keep them to it
  double coarseness = 1;  // how many times longer than usual the neighbours' merged bursts may be
};

struct Added {
  PartTimes parts;
  bool unsettled = false;  // scaled up from so few rounds that a crowded pipeline may not have found its pace
};

// What neighbours and the `network` model add to each part of the builder's step. A step
// that is too long is run with fewer micro-batches, and once more with only what recurs in each, to stand for the rest.
Added added_by_surroundings(const StepModel& step, StepBuilder& builder, Sampling sampling,
                            const Surroundings& network);

}  // namespace rackcast::training
