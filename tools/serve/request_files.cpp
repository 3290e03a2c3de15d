#include "tools/serve/request_files.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "scenarios/io/file_faults.hpp"
#include "sim/error.hpp"

namespace rackcast::serve {
namespace {

class RequestFiles final : public FileStore {
 public:
  explicit RequestFiles(SharedFiles folder) : folder_(std::move(folder)) {}

  bool allows(const std::string& path) const override { return folder_->allows(path); }
  bool exists(const std::string& path) const override { return is_own(path) || folder_->exists(path); }
  bool is_folder(const std::string& path) const override { return !is_own(path) && folder_->is_folder(path); }
  std::vector<std::string> names_in(const std::string& folder) const override {
    std::vector<std::string> names = folder_->names_in(folder);
    if (!allows(folder)) return names;
    for (std::string& name : own_->names_in(absolute(folder))) {
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
    return names;
  }
  std::string absolute(const std::string& path) const override { return folder_->absolute(path); }

  std::string read_bytes(const std::string& path, Bytes limit) const override {
    if (is_own(path)) {
      try {
        return own_->read_bytes(absolute(path), limit);
      } catch (const InputError& error) {
        refuse_path(path, error.fault().problem, error.fault().remedy);
      }
    }
    const std::scoped_lock lock(mutex_);
    auto known = read_.find(absolute(path));
    if (known == read_.end()) known = read_.emplace(absolute(path), folder_->read_bytes(path, limit)).first;
    if (static_cast<double>(known->second.size()) > limit.value) refuse_size(path, limit, "");
    return known->second;
  }
  void write(const std::string& path, std::string_view content) override {
    if (!allows(path)) refuse_path(path, "it is outside the folder that Rackcast was given", "give it a plain name");
    own_->write(absolute(path), content);
  }
  void remove(const std::string& path) override { own_->remove(absolute(path)); }

 private:
  bool is_own(const std::string& path) const {
    return own_->exists(absolute(path)) && !own_->is_folder(absolute(path));
  }

  SharedFiles folder_;
  SharedFiles own_ = memory_files();
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::string> read_;
};

}  // namespace

SharedFiles request_files(SharedFiles folder) { return std::make_shared<RequestFiles>(std::move(folder)); }

}  // namespace rackcast::serve
