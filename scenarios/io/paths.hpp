#pragma once

#include <string>

// Paths as text: nothing here looks at a file.

namespace rackcast {

// `path` itself where that is absolute or `directory` is empty.
std::string join_path(const std::string& directory, const std::string& path);
std::string parent_path(const std::string& path);
// The file's name without its folder and its last extension.
std::string path_stem(const std::string& path);

}  // namespace rackcast
