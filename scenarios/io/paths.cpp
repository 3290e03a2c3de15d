#include "scenarios/io/paths.hpp"

#include <filesystem>

namespace rackcast {

bool path_exists(const std::string& path) {
  std::error_code error;
  return path.find('\0') == std::string::npos && std::filesystem::exists(path, error);
}

bool is_folder(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error);
}

std::string join_path(const std::string& directory, const std::string& path) {
  return (std::filesystem::path(directory) / path).string();
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute.string();
}

std::string parent_path(const std::string& path) { return std::filesystem::path(path).parent_path().string(); }

std::string path_stem(const std::string& path) { return std::filesystem::path(path).stem().string(); }

void remove_file(const std::string& path) {
  std::error_code error;
  std::filesystem::remove(path, error);
}

}  // namespace rackcast
