#pragma once

#include "models/trace/trace.hpp"
#include "models/training/folding/unfolded_step.hpp"

namespace rackcast {

// Every rank first waits `input_stall` on its host, for the loader. Groups are numbered from 1, since "0" is all ranks.
TraceStream trace_of_step(UnfoldedStep step, Seconds input_stall);

}  // namespace rackcast
