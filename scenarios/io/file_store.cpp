#include "scenarios/io/file_store.hpp"

#include <filesystem>
#include <utility>

#include "scenarios/io/drafts.hpp"
#include "scenarios/io/files.hpp"
#include "scenarios/io/work_files.hpp"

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
  void read_pieces(const std::string& path, Bytes limit, const TextSink& sink) const override {
    rackcast::read_pieces(path, limit, sink);
  }
  std::unique_ptr<OutputDraft> draft(const std::string& path) override { return disk_draft(path, path); }
  std::unique_ptr<WorkFile> open_work_file(const std::string& path) override { return disk_work_file(path, path); }
  std::unique_ptr<WorkFile> open_scratch() const override { return disk_scratch(); }
  void write(const std::string& path, std::string_view content) override { write_atomically(path, content); }
  void remove(const std::string& path) override {
    std::error_code error;
    std::filesystem::remove(path, error);
  }
};

class MemoryDraft final : public OutputDraft {
 public:
  MemoryDraft(FileStore& store, std::string path) : store_(store), path_(std::move(path)) {}

  void append(std::string_view piece) override { content_ += piece; }
  void finish() override {}
  void publish() override { store_.write(path_, std::exchange(content_, {})); }

 private:
  FileStore& store_;
  std::string path_, content_;
};

}  // namespace

void FileStore::read_pieces(const std::string& path, Bytes limit, const TextSink& sink) const {
  sink(read_bytes(path, limit));
}

std::unique_ptr<OutputDraft> FileStore::draft(const std::string& path) {
  return std::make_unique<MemoryDraft>(*this, path);
}

std::unique_ptr<WorkFile> FileStore::open_work_file(const std::string& path) {
  return memory_work_file(exists(path) ? read_bytes(path, gibibytes(64)) : "",
                          [this, path](std::string_view content) { write(path, content); });
}

std::unique_ptr<WorkFile> FileStore::open_scratch() const { return memory_work_file("", {}); }

std::string FileStore::read_text(const std::string& path, Bytes limit) const {
  return decode_text(read_bytes(path, limit), path == "-" ? "standard input" : path);
}

const SharedFiles& system_files() {
  static const SharedFiles files = std::make_shared<SystemFiles>();
  return files;
}

}  // namespace rackcast
