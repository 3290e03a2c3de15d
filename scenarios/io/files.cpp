#include "scenarios/io/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <system_error>

#include "scenarios/io/file_faults.hpp"

namespace rackcast {
namespace {

constexpr std::size_t file_chunk_bytes = 1 << 16;

class OpenFile {
 public:
  explicit OpenFile(int descriptor) : descriptor_(descriptor) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

// Hands the file's bytes to `take` in chunks. zlib unpacks gzip, and passes any other file through.
template <class Take>
void read_chunks(gzFile file, const std::string& path, Bytes limit, Take take) {
  std::array<char, file_chunk_bytes> chunk{};
  Bytes size;
  for (int count = 0; (count = gzread(file, chunk.data(), chunk.size())) > 0;) {
    size += Bytes{static_cast<double>(count)};
    if (size > limit) refuse_size(path, limit, gzdirect(file) != 0 ? "" : "unpacked, ");
    take(std::string_view(chunk.data(), static_cast<std::size_t>(count)));
  }
  int status = Z_OK;
  gzerror(file, &status);
  if (status == Z_ERRNO) refuse_reading(path, errno);
  if (status == Z_OK) return;
  const z_off_t offset = gzoffset(file);  // a pipe has none
  refuse_path(path,
              fmt::format("the gzip data is {}{}", status == Z_BUF_ERROR ? "cut short" : "damaged",
                          offset < 0 ? "" : fmt::format(" at offset {}", offset)),
              "copy or pack the file again");
}

// Zero, or the errno of the write that failed.
int write_fully(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = ::write(descriptor, content.data(), content.size());
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) content.remove_prefix(static_cast<std::size_t>(count));
  }
  return 0;
}

// The standard stream that `path` names, or -1. Opening it anew would overwrite what the shell redirected it to.
int standard_stream_named(const std::string& path) {
  if (path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1") return STDOUT_FILENO;
  if (path == "/dev/stderr" || path == "/dev/fd/2" || path == "/proc/self/fd/2") return STDERR_FILENO;
  return -1;
}

// Where a chain of symbolic links ends, whether or not a file is there yet.
std::filesystem::path link_target(const std::string& path) {
  std::filesystem::path target = path;
  for (int hops = 0; hops < 40; ++hops) {
    std::error_code not_a_link;
    const auto next = std::filesystem::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
  refuse_writing(path, ELOOP);
}

void replace_file(const std::string& path, std::string_view content, const struct stat* old) {
  const std::filesystem::path target = link_target(path);
  for (int attempt = 0;; ++attempt) {
    const std::string draft = target.parent_path() / fmt::format(".rackcast-{}-{}.tmp", ::getpid(), attempt);
    const OpenFile file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.descriptor() < 0 && errno == EEXIST) continue;
    if (file.descriptor() < 0) refuse_writing(path, errno);
    if (old != nullptr) ::fchmod(file.descriptor(), old->st_mode & 0777);
    int error = write_fully(file.descriptor(), content);
    if (error == 0 && ::fsync(file.descriptor()) != 0 && errno != EINVAL) error = errno;
    if (error == 0 && std::rename(draft.c_str(), target.c_str()) != 0) error = errno;
    if (error == 0) return;
    ::unlink(draft.c_str());
    refuse_writing(path, error);
  }
}

}  // namespace

std::string read_bytes(const std::string& path, Bytes limit) {
  if (path.empty()) refuse_path(path, "a file's name is empty", "name a file, or - for standard input");
  const int descriptor = path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(descriptor, "rb"), gzclose);
  struct stat status{};
  if (!file || ::fstat(descriptor, &status) != 0) refuse_reading(path, errno);

  std::string bytes;
  if (S_ISREG(status.st_mode)) {
    auto size = static_cast<std::size_t>(status.st_size);
    if (static_cast<double>(size) > limit.value) refuse_size(path, limit, "");
    if (gzdirect(file.get()) == 0) {
      // Counted first, so that a bomb is refused without costing memory.
      size = 0;
      read_chunks(file.get(), path, limit, [&](std::string_view chunk) { size += chunk.size(); });
      gzrewind(file.get());
    }
    bytes.reserve(size);
  }
  read_chunks(file.get(), path, limit, [&](std::string_view chunk) { bytes += chunk; });
  return bytes;
}

std::string read_text(const std::string& path, Bytes limit) {
  return decode_text(read_bytes(path, limit), path == "-" ? "standard input" : path);
}

void write_atomically(const std::string& path, std::string_view content) {
  if (path.empty()) refuse_path(path, "the output file's name is empty", "name a file");
  if (const int stream = standard_stream_named(path); stream >= 0) {
    std::fflush(nullptr);
    if (const int error = write_fully(stream, content)) refuse_writing(path == "-" ? "standard output" : path, error);
    return;
  }
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    // A device or a pipe must be written to, never replaced.
    const OpenFile file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (const int error = file.descriptor() < 0 ? errno : write_fully(file.descriptor(), content)) {
      refuse_writing(path, error);
    }
    return;
  }
  if (exists && ::access(path.c_str(), W_OK) != 0) refuse_writing(path, errno);
  replace_file(path, content, exists ? &old : nullptr);
}

bool path_exists(const std::string& path) {
  std::error_code error;
  return path.find('\0') == std::string::npos && std::filesystem::exists(path, error);
}

bool is_plain_file(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error);
}

bool same_place(const std::string& a, const std::string& b) {
  std::error_code error;
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  };
  return !resolved(a).empty() && resolved(a) == resolved(b);
}

bool same_plain_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return is_plain_file(a) && std::filesystem::equivalent(a, b, absent);
}

std::string real_path(const std::string& path) {
  std::error_code absent;
  return std::filesystem::canonical(path, absent);
}

std::string why_unwritable(const std::string& folder) {
  return ::access((std::filesystem::path(folder) / ".").c_str(), W_OK) == 0 ? "" : std::strerror(errno);
}

void make_folder(const std::string& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
}

}  // namespace rackcast
