#include "scenarios/io/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <system_error>

#include "scenarios/io/drafts.hpp"
#include "scenarios/io/file_faults.hpp"

namespace rackcast {
namespace {

// Hands the file's bytes to `take` in chunks. zlib unpacks gzip, and passes any other file through.
template <class Take>
void read_chunks(gzFile file, const std::string& path, Bytes limit, const Take& take) {
  std::array<char, usual_piece_bytes> chunk{};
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

struct UnpackingFile {
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file{nullptr, gzclose};
  std::optional<std::size_t> size;  // of a plain file, as it lies on the disk
};

UnpackingFile open_unpacking(const std::string& path, Bytes limit) {
  if (path.empty()) refuse_path(path, "a file's name is empty", "name a file, or - for standard input");
  const int descriptor = path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  UnpackingFile opened;
  opened.file.reset(gzdopen(descriptor, "rb"));
  struct stat status{};
  if (!opened.file || ::fstat(descriptor, &status) != 0) refuse_reading(path, errno);
  if (!S_ISREG(status.st_mode)) return opened;
  if (static_cast<double>(status.st_size) > limit.value) refuse_size(path, limit, "");
  opened.size = static_cast<std::size_t>(status.st_size);
  return opened;
}

}  // namespace

void read_pieces(const std::string& path, Bytes limit, const TextSink& sink) {
  read_chunks(open_unpacking(path, limit).file.get(), path, limit, sink);
}

std::string read_bytes(const std::string& path, Bytes limit) {
  const auto [file, packed_size] = open_unpacking(path, limit);
  std::string bytes;
  if (packed_size) {
    std::size_t size = *packed_size;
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
  write_whole(*disk_draft(path, path), content);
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
