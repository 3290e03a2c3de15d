#pragma once

#include <string>

// The little of <filesystem> that scenarios need, kept to one source.

namespace rackcast {

bool path_exists(const std::string& path);
bool is_folder(const std::string& path);
// `path` itself where that is absolute or `directory` is empty.
std::string join_path(const std::string& directory, const std::string& path);
std::string absolute_path(const std::string& path);
std::string parent_path(const std::string& path);
// The file's name without its folder and its last extension.
std::string path_stem(const std::string& path);
// Does nothing where there is no such file.
void remove_file(const std::string& path);

}  // namespace rackcast
