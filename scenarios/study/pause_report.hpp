#pragma once

#include "scenarios/study/result.hpp"

namespace rackcast {

// Keeps what a run on queues found, and warns where pauses cost time, or where queues were asked for and had no part.
void add_pauses(Result& result, const Pauses& pauses, NetworkChoice asked);

// {"lost_share", "worst_slowdown", "set_off_by": [{"traffic", "share"}]}
Json pauses_json(const Result& result);

}  // namespace rackcast
