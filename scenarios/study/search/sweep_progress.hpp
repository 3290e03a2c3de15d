#pragma once

#include <memory>

#include "scenarios/study/search/sweep.hpp"

namespace rackcast {

// The rows of `sweep` that its progress file already holds, to which the rest can be added. What it finds goes in
// `sweep.progress`. The progress of another sweep, or of this one before an edit, is of no use and is written over.
// Throws InputError where the file holds anything else.
std::shared_ptr<SweepRows> resume_sweep(Sweep& sweep);

}  // namespace rackcast
