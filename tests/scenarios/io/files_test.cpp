#include "scenarios/io/files.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "tests/reading.hpp"

using namespace rackcast;
using namespace std::string_literals;

namespace {

struct FilesFolder {
  std::string path = std::filesystem::temp_directory_path() / "rackcast-files-XXXXXX";
  FilesFolder() { REQUIRE(::mkdtemp(path.data()) != nullptr); }
  FilesFolder(const FilesFolder&) = delete;
  FilesFolder& operator=(const FilesFolder&) = delete;
  ~FilesFolder() { std::filesystem::remove_all(path); }
};

}  // namespace

TEST_CASE("a file that cannot be read says why") {
  const FilesFolder folder;
  CHECK_REFUSED(read_bytes(folder.path + "/absent", kibibytes(1)), "no such file");
  CHECK_REFUSED(read_bytes(folder.path, mebibytes(1)), "directory");
  CHECK_REFUSED(read_bytes("/dev/zero", kibibytes(100)), "limit of 100 KiB");
}

TEST_CASE("gzip is unpacked, within the limit") {
  const FilesFolder folder;
  const std::string file = folder.path + "/x.gz";
  // One stored block of "hi\n", whose CRC-32 is ed6f7a7a.
  const std::string member = "\x1f\x8b\x08\0\0\0\0\0\0\x03\x01\x03\0\xfc\xffhi\n\x7a\x7a\x6f\xed\x03\0\0\0"s;
  write_atomically(file, member + member);
  CHECK(read_text(file, kibibytes(1)) == "hi\nhi\n");
  write_atomically(file, member.substr(0, 16));
  CHECK_REFUSED(read_text(file, kibibytes(1)), "cut short");
  REQUIRE(std::system(("head -c 2000000 /dev/zero | gzip > " + file).c_str()) == 0);
  CHECK_REFUSED(read_bytes(file, mebibytes(1)), "unpacked, it is larger");
}

TEST_CASE("writing replaces a link's target, keeps its mode and leaves no draft") {
  const FilesFolder folder;
  const std::string real = folder.path + "/real", link = folder.path + "/link";
  std::filesystem::create_symlink("real", link);
  write_atomically(link, "one");
  ::chmod(real.c_str(), 0600);
  write_atomically(link, "two");
  CHECK(std::filesystem::is_symlink(link));
  CHECK(read_bytes(real, kibibytes(1)) == "two");
  CHECK(static_cast<int>(std::filesystem::status(real).permissions()) == 0600);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path), {}) == 2);
  CHECK_REFUSED(write_atomically(folder.path + "/no/file", "x"), "folder does not exist");
  CHECK_REFUSED(write_atomically(folder.path, "x"), "directory");
}
