#pragma once

#include <span>

#include "scenarios/study/result.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// The jobs of a search's winner, and those of several variants side by side. Nothing unless the results have jobs.
void add_jobs(Document& document, const Result& result);
void add_jobs_comparison(Document& document, std::span<const Result> results);

}  // namespace rackcast
