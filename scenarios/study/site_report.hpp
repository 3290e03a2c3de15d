#pragma once

#include <string>

#include "scenarios/study/result.hpp"

namespace rackcast {

// Times a result of `asked` again with a better link between its sites, where its traffic crosses that.
void add_site_crossing(Result& result, const Scenario& asked, const Profile& profile, const EvaluateOptions& options);

// A sentence on whether the link binds; empty for a cluster in one site.
std::string explain_site_link(const Result& result);
// Adds `site_link` to the JSON of a result that crosses it.
void add_site_json(Json& document, const Result& result);

}  // namespace rackcast
