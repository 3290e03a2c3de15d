#include "scenarios/io/drafts.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <set>

#include "scenarios/io/descriptor.hpp"
#include "scenarios/io/file_faults.hpp"

namespace rackcast {
namespace {

std::atomic_flag draft_names_held;

// Never destroyed, since a signal may come while the program ends.
std::set<std::string>* draft_names = nullptr;

// While it lives, no signal's handler can look at the names: on this thread none runs, and on another it waits.
class DraftNames {
 public:
  DraftNames() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier_);
    while (draft_names_held.test_and_set()) draft_names_held.wait(true);
  }
  DraftNames(const DraftNames&) = delete;
  DraftNames& operator=(const DraftNames&) = delete;
  ~DraftNames() {
    draft_names_held.clear();
    draft_names_held.notify_one();
    pthread_sigmask(SIG_SETMASK, &earlier_, nullptr);
  }

  std::set<std::string>* operator->() const {
    if (draft_names == nullptr) draft_names = new std::set<std::string>;  // NOLINT(cppcoreguidelines-owning-memory)
    return draft_names;
  }

 private:
  sigset_t earlier_{};
};

// The standard stream that `path` names, or -1. Opening it anew would overwrite what the shell redirected it to.
int standard_stream_named(const std::string& path) {
  if (path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1") return STDOUT_FILENO;
  if (path == "/dev/stderr" || path == "/dev/fd/2" || path == "/proc/self/fd/2") return STDERR_FILENO;
  return -1;
}

// Where a chain of symbolic links ends, whether or not a file is there yet.
std::filesystem::path link_target(const std::string& path, const std::string& shown) {
  std::filesystem::path target = path;
  for (int hops = 0; hops < 40; ++hops) {
    std::error_code not_a_link;
    const auto next = std::filesystem::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
  refuse_writing(shown, ELOOP);
}

class StreamDraft final : public OutputDraft {
 public:
  StreamDraft(Descriptor file, std::string shown) : file_(std::move(file)), shown_(std::move(shown)) {}

  void append(std::string_view piece) override {
    if (const int error = write_fully(file_.number(), piece)) fail_writing(shown_, error);
  }
  void finish() override { file_ = Descriptor(); }  // the reader of a pipe waits for this
  void publish() override {}

 private:
  Descriptor file_;
  std::string shown_;
};

class FileDraft final : public OutputDraft {
 public:
  FileDraft(std::filesystem::path target, std::string shown, const struct stat* old)
      : target_(std::move(target)), shown_(std::move(shown)) {
    const std::filesystem::path folder = target_.parent_path() / ".";
    file_ = Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
    // NFS has no files without names, and giving one a name later needs /proc.
    if (!file_.is_open() || ::access(path_in_proc().c_str(), F_OK) != 0) {
      take_name([&](const char* name) {
        const int number = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (number >= 0) file_ = Descriptor(number);
        return number >= 0;
      });
    }
    if (old != nullptr) ::fchmod(file_.number(), old->st_mode & 0777);
  }
  FileDraft(const FileDraft&) = delete;
  FileDraft& operator=(const FileDraft&) = delete;
  ~FileDraft() override {
    if (name_.empty()) return;
    const DraftNames names;
    ::unlink(name_.c_str());
    names->erase(name_);
  }

  void append(std::string_view piece) override {
    if (const int error = write_fully(file_.number(), piece)) fail_writing(shown_, error);
  }

  void finish() override {
    if (::fsync(file_.number()) != 0 && errno != EINVAL) fail_writing(shown_, errno);
    // A trace may have more files than the process can keep open.
    if (!name_.empty() || file_.number() > ::sysconf(_SC_OPEN_MAX) / 2) close_under_a_name();
  }

  void publish() override {
    close_under_a_name();
    const DraftNames names;
    if (std::rename(name_.c_str(), target_.c_str()) != 0) refuse_writing(shown_, errno);
    names->erase(std::exchange(name_, {}));
  }

 private:
  std::string path_in_proc() const { return fmt::format("/proc/self/fd/{}", file_.number()); }

  // `make` returns whether it has made a file of that name, and otherwise leaves errno.
  template <class Make>
  void take_name(Make make) {
    static std::atomic<unsigned> count = 0;
    while (name_.empty()) {
      const std::string name = target_.parent_path() / fmt::format(".rackcast-{}-{}.tmp", ::getpid(), count++);
      const DraftNames names;
      if (make(name.c_str())) {
        names->insert(name_ = name);
      } else if (errno != EEXIST) {
        refuse_writing(shown_, errno);
      }
    }
  }

  void close_under_a_name() {
    const std::string source = path_in_proc();
    take_name(
        [&](const char* name) { return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0; });
    file_ = Descriptor();
  }

  std::filesystem::path target_;
  std::string shown_;
  Descriptor file_;
  std::string name_;  // hidden, beside the target; empty while it has none
};

}  // namespace

std::unique_ptr<OutputDraft> disk_draft(const std::string& path, const std::string& shown) {
  if (path.empty()) refuse_path(path, "the output file's name is empty", "name a file");
  if (const int stream = standard_stream_named(path); stream >= 0) {
    std::fflush(nullptr);
    return std::make_unique<StreamDraft>(Descriptor(::dup(stream)), path == "-" ? "standard output" : shown);
  }
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (!exists && errno == ENAMETOOLONG) refuse_writing(shown, errno);
  if (exists && !S_ISREG(old.st_mode)) {
    Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file.is_open()) refuse_writing(shown, errno);
    return std::make_unique<StreamDraft>(std::move(file), shown);
  }
  if (exists && ::access(path.c_str(), W_OK) != 0) refuse_writing(shown, errno);
  return std::make_unique<FileDraft>(link_target(path, shown), shown, exists ? &old : nullptr);
}

void write_whole(OutputDraft& draft, std::string_view content) {
  draft.append(content);
  draft.finish();
  draft.publish();
}

void remove_named_drafts() noexcept {
  while (draft_names_held.test_and_set()) {
    // Another thread is in the middle of one call to the system.
  }
  if (draft_names == nullptr) return;
  for (const std::string& name : *draft_names) ::unlink(name.c_str());
}

}  // namespace rackcast
