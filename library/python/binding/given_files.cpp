#include "library/python/binding/given_files.hpp"

#include <set>

namespace rackcast::python {
namespace {

class GivenFiles final : public FileStore {
 public:
  explicit GivenFiles(const std::map<std::string, std::string>& given) : memory_(memory_files(given)) {
    for (const auto& file : given) names_.insert(file.first);
  }

  bool exists(const std::string& path) const override { return store_of(path).exists(path); }
  bool is_folder(const std::string& path) const override { return store_of(path).is_folder(path); }
  std::vector<std::string> names_in(const std::string& folder) const override {
    return system_files()->names_in(folder);
  }
  std::string absolute(const std::string& path) const override {
    return names_.contains(path) ? path : system_files()->absolute(path);
  }
  std::string read_bytes(const std::string& path, Bytes limit) const override {
    return store_of(path).read_bytes(path, limit);
  }
  void write(const std::string& path, std::string_view content) override { store_of(path).write(path, content); }
  void remove(const std::string& path) override { store_of(path).remove(path); }
  void read_pieces(const std::string& path, Bytes limit, const TextSink& sink) const override {
    store_of(path).read_pieces(path, limit, sink);
  }
  std::unique_ptr<OutputDraft> draft(const std::string& path) override { return store_of(path).draft(path); }
  std::unique_ptr<WorkFile> open_work_file(const std::string& path) override {
    return store_of(path).open_work_file(path);
  }
  std::unique_ptr<WorkFile> open_scratch() const override { return system_files()->open_scratch(); }

 private:
  FileStore& store_of(const std::string& path) const { return names_.contains(path) ? *memory_ : *system_files(); }

  SharedFiles memory_;
  std::set<std::string> names_;
};

}  // namespace

SharedFiles given_files(const std::map<std::string, std::string>& given) {
  return given.empty() ? system_files() : std::make_shared<GivenFiles>(given);
}

}  // namespace rackcast::python
