#include "host/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "host/text.hpp"

namespace rackcast::kit {
namespace {

bool write_whole(const Descriptor& file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(file.get(), content.data(), content.size());
    if (written <= 0) return false;
    content.remove_prefix(written);
  }
  return fsync(file.get()) == 0;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

void require_writable_folder(const std::string& flag, const std::string& folder) {
  if (access((folder + "/.").c_str(), W_OK) == 0) return;
  throw UsageError(with_errno(flag + ": cannot write in \"" + folder + "\"") + "; choose another folder");
}

void require_replaceable(const std::string& flag, const std::string& path) {
  // Renaming over a device or a link would replace the device or the link itself.
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw UsageError(flag + " \"" + path + "\": this is a folder, a link or a device; name a plain file");
  }
  require_writable_folder(flag, folder_of(path));
}

std::string draft_of(const std::string& path) { return printed("%s.%d.draft", path.c_str(), getpid()); }

void replace_file(const std::string& path, const std::string& content) {
  const std::string draft = draft_of(path);
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (file && write_whole(file, content) && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const std::string problem = with_errno("cannot write \"" + path + "\"");
  unlink(draft.c_str());
  throw std::runtime_error(problem);
}

std::string read_start(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string content(1024, ' ');
  const ssize_t length = file ? read(file.get(), content.data(), content.size()) : 0;
  content.resize(length > 0 ? length : 0);
  return content;
}

}  // namespace rackcast::kit
