#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scenarios/study/decisions.hpp"
#include "scenarios/study/result.hpp"

namespace rackcast {

// Best first. A result never wins over one of better standing, however fast or cheap it is.
enum class Standing { as_asked, falls_short, does_not_fit };

Standing standing_of(const Result& result);

// The results' indices: by their standing, and then by `figure`.
std::vector<std::size_t> ranked_by(const std::vector<Result>& results,
                                   const std::function<double(const Result&)>& figure);

// The result as the decisions on cost see it, without its setting.
Candidate candidate_of(const Result& result);

// A sentence for each result that does not do what was asked.
void add_shortfalls(std::vector<std::string>& sentences, const std::vector<Result>& results);

}  // namespace rackcast
