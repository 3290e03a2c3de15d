#pragma once

#include "models/step_part.hpp"
#include "models/trace/matching.hpp"
#include "sim/executor.hpp"
#include "sim/timeline.hpp"

namespace rackcast {

// Each instant of a rank counts once: as compute, else as communication, else as host work, else as waiting.
std::vector<StepPart> replay_breakdown(const MatchedTrace& matched, const Execution& execution);

// Of the first ranks.
std::vector<Timeline::Track> replay_tracks(const MatchedTrace& matched, const Execution& execution);

}  // namespace rackcast
