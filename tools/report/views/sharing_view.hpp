#pragma once

#include <span>

#include "scenarios/study/result.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// What a result's neighbours cost it, and what each is. Nothing where it has none.
void add_sharing(Document& document, const Result& result);
constexpr const char* sharing_heading = "What the neighbours cost";
// A row for each of the results that has neighbours.
void add_sharing_comparison(Document& document, std::span<const Result> results);

}  // namespace rackcast
