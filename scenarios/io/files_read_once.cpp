#include "scenarios/io/files_read_once.hpp"

#include <mutex>

#include "scenarios/io/file_faults.hpp"

namespace rackcast {
namespace {

class FilesReadOnce final : public FileStore {
 public:
  explicit FilesReadOnce(SharedFiles files) : files_(std::move(files)) {}

  bool allows(const std::string& path) const override { return files_->allows(path); }
  bool exists(const std::string& path) const override { return files_->exists(path); }
  bool is_folder(const std::string& path) const override { return files_->is_folder(path); }
  std::vector<std::string> names_in(const std::string& folder) const override { return files_->names_in(folder); }
  std::string absolute(const std::string& path) const override { return files_->absolute(path); }

  std::string read_bytes(const std::string& path, Bytes limit) const override {
    const std::scoped_lock lock(mutex_);
    auto known = contents_.find(path);
    if (known == contents_.end()) known = contents_.emplace(path, files_->read_bytes(path, limit)).first;
    if (static_cast<double>(known->second.size()) > limit.value) refuse_size(path, limit, "");
    return known->second;
  }

  void write(const std::string& path, std::string_view /*content*/) override { refuse_writing(path, EROFS); }
  void remove(const std::string& path) override { refuse_writing(path, EROFS); }

 private:
  SharedFiles files_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::string> contents_;
};

}  // namespace

SharedFiles files_read_once(SharedFiles files) { return std::make_shared<FilesReadOnce>(std::move(files)); }

}  // namespace rackcast
