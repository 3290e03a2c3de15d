#pragma once

#include <memory>
#include <string>

#include "models/profile.hpp"
#include "scenarios/keys/keys.hpp"

// {"version": 1, "parameters": {NAME: VALUE}, "errors": [{"workload", ..., "log_error"}]}. A top-level "about", which
// may hold anything, is for the writer's notes on the fit and is not read.

namespace rackcast {

// catalog/profile.json.
const std::shared_ptr<const Profile>& shipped_profile();

// The file's own values and errors. Throws InputError for an unknown parameter or a value beyond its bounds.
Profile load_profile(const std::string& path, const FileStore& files = *system_files());
Profile read_profile(const Json& document, const std::string& file);
Json profile_json(const Profile& profile);

// The values of `over` replace those of `base`, and its errors are added.
Profile lay_over(const Profile& base, const Profile& over);

// A cluster's `profile`: a file, or what one holds.
void declare_cluster_profile(Keys& keys, std::shared_ptr<const Profile>& own);

}  // namespace rackcast
