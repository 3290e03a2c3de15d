#include "scenarios/io/paths.hpp"

#include <filesystem>

namespace rackcast {

std::string join_path(const std::string& directory, const std::string& path) {
  return (std::filesystem::path(directory) / path).string();
}

std::string parent_path(const std::string& path) { return std::filesystem::path(path).parent_path().string(); }

std::string path_stem(const std::string& path) { return std::filesystem::path(path).stem().string(); }

}  // namespace rackcast
