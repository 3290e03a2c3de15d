#include "scenarios/io/file_faults.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "sim/error.hpp"

namespace rackcast {

void refuse_path(const std::string& path, std::string problem, std::string remedy) {
  throw InputError({path == "-" ? "standard input" : path, {}, {}, std::move(problem), std::move(remedy)});
}

void refuse_size(const std::string& path, Bytes limit, const char* when) {
  const bool small = limit < mebibytes(1);
  refuse_path(path,
              fmt::format("{}it is larger than the limit of {:g} {} for this kind of file", when,
                          limit / (small ? kibibytes(1) : mebibytes(1)), small ? "KiB" : "MiB"),
              "check that it is the right file, or cut it down");
}

void refuse_reading(const std::string& path, int error) {
  if (error == ENOENT) refuse_path(path, "there is no such file", "check its name and folder");
  if (error == EISDIR) refuse_path(path, "it is a directory", "name a file inside it");
  refuse_path(path, "it cannot be read: " + std::generic_category().message(error), "check its path and permissions");
}

void refuse_writing(const std::string& path, int error) {
  if (error == ENOENT) refuse_path(path, "its folder does not exist", "create the folder, or choose another path");
  if (error == EISDIR) refuse_path(path, "it is a directory", "name a file inside it");
  // Trying again can mend any other fault, but not these.
  for (const int of_the_path : {EACCES, EPERM, EROFS, ENOTDIR, ELOOP, ENAMETOOLONG, ETXTBSY, ENXIO}) {
    if (error != of_the_path) continue;
    refuse_path(path, "it cannot be written: " + std::generic_category().message(error), "choose another path");
  }
  fail_writing(path, error);
}

void fail_writing(const std::string& path, int error) {
  throw std::system_error(error, std::generic_category(), path + ": it cannot be written");
}

}  // namespace rackcast
