#include "scenarios/io/file_store.hpp"

#include <filesystem>

#include "scenarios/io/files.hpp"

namespace rackcast {
namespace {

class SystemFiles final : public FileStore {
 public:
  bool exists(const std::string& path) const override { return path_exists(path); }
  bool is_folder(const std::string& path) const override {
    std::error_code error;
    return std::filesystem::is_directory(path, error);
  }
  std::vector<std::string> names_in(const std::string& folder) const override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename().string());
    }
    return names;
  }
  std::string absolute(const std::string& path) const override {
    std::error_code error;
    const std::filesystem::path whole = std::filesystem::absolute(path, error);
    return error ? path : whole.string();
  }
  std::string read_bytes(const std::string& path, Bytes limit) const override {
    return rackcast::read_bytes(path, limit);
  }
  void write(const std::string& path, std::string_view content) override { write_atomically(path, content); }
  void remove(const std::string& path) override {
    std::error_code error;
    std::filesystem::remove(path, error);
  }
};

}  // namespace

std::string FileStore::read_text(const std::string& path, Bytes limit) const {
  return decode_text(read_bytes(path, limit), path == "-" ? "standard input" : path);
}

const SharedFiles& system_files() {
  static const SharedFiles files = std::make_shared<SystemFiles>();
  return files;
}

}  // namespace rackcast
