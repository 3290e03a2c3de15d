#include "scenarios/io/work_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "scenarios/io/descriptor.hpp"
#include "scenarios/io/file_faults.hpp"

namespace rackcast {
namespace {

class DiskWorkFile final : public WorkFile {
 public:
  DiskWorkFile(Descriptor file, std::string shown) : file_(std::move(file)), shown_(std::move(shown)) {}

  void read(std::uint64_t offset, std::span<char> bytes) const override {
    const ssize_t count = ::pread(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count == std::ssize(bytes)) return;
    throw std::system_error(count < 0 ? errno : ENODATA, std::generic_category(), shown_ + ": it cannot be read back");
  }
  void write(std::uint64_t offset, std::string_view bytes) override {
    // After a short write, the next one gives the reason.
    while (!bytes.empty()) {
      const ssize_t count = ::pwrite(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (count < 0) fail_writing(shown_, errno);
      bytes.remove_prefix(static_cast<std::size_t>(count));
      offset += static_cast<std::uint64_t>(count);
    }
  }
  std::uint64_t size() const override {
    return static_cast<std::uint64_t>(std::max<off_t>(0, ::lseek(file_.number(), 0, SEEK_END)));
  }
  void cut_to(std::uint64_t size) override {
    if (::ftruncate(file_.number(), static_cast<off_t>(size)) != 0) fail_writing(shown_, errno);
  }
  void release() override { ::flock(file_.number(), LOCK_UN); }

 private:
  Descriptor file_;
  std::string shown_;
};

class MemoryWorkFile final : public WorkFile {
 public:
  MemoryWorkFile(std::string content, TextSink keep) : content_(std::move(content)), keep_(std::move(keep)) {}

  void read(std::uint64_t offset, std::span<char> bytes) const override {
    content_.copy(bytes.data(), bytes.size(), offset);
  }
  void write(std::uint64_t offset, std::string_view bytes) override {
    if (offset > content_.size()) content_.resize(offset);
    content_.replace(offset, bytes.size(), bytes);
  }
  std::uint64_t size() const override { return content_.size(); }
  void cut_to(std::uint64_t size) override { content_.resize(size); }
  void release() override {
    if (keep_) keep_(content_);
  }

 private:
  std::string content_;
  TextSink keep_;
};

}  // namespace

std::unique_ptr<WorkFile> disk_work_file(const std::string& path, const std::string& shown) {
  struct stat status{};
  if (path == "-" || (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))) {
    refuse_path(shown, "it is a pipe or a device, and cannot be read back", "name a plain file");
  }
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file.is_open()) refuse_writing(shown, errno);
  // Any other error is of a file system without locks, as some parallel ones are.
  if (::flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return nullptr;
  return std::make_unique<DiskWorkFile>(std::move(file), shown);
}

std::unique_ptr<WorkFile> disk_scratch() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  const std::string shown = "a scratch file in " + folder + " (set TMPDIR to use another folder)";
  std::string name = folder + "/rackcast-XXXXXX";
  Descriptor file(::mkostemp(name.data(), O_CLOEXEC));
  if (!file.is_open()) fail_writing(shown, errno);
  ::unlink(name.c_str());
  return std::make_unique<DiskWorkFile>(std::move(file), shown);
}

std::unique_ptr<WorkFile> memory_work_file(std::string content, TextSink keep) {
  return std::make_unique<MemoryWorkFile>(std::move(content), std::move(keep));
}

}  // namespace rackcast
