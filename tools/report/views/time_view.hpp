#pragma once

#include <span>
#include <string>

#include "scenarios/study/result.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// Where the time goes, a stack for each result.
void add_breakdown(Document& document, std::span<const Result> results, std::span<const std::string> names,
                   Audience audience = Audience::everyone);
// Nothing unless the result has a timeline.
void add_schedule(Document& document, const Result& result, const std::string& title);

// What --timeline writes. Throws InputError where none of the results has a timeline.
std::string trace_of(std::span<const Result> results);

}  // namespace rackcast
