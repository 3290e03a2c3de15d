#include <doctest/doctest.h>

#include <cmath>
#include <set>
#include <system_error>

#include "scenarios/import/chakra.hpp"
#include "sim/error.hpp"
#include "tests/scenarios/trace/traces.hpp"

namespace rackcast::trace_tests {
namespace {

// Makes so many changes to the files of another store, and then no more, as when the machine stops.
class StoppingFiles final : public FileStore {
 public:
  StoppingFiles(FileStore& files, int changes) : files_(files), changes_left_(changes) {}

  bool exists(const std::string& path) const override { return files_.exists(path); }
  bool is_folder(const std::string& path) const override { return files_.is_folder(path); }
  std::vector<std::string> names_in(const std::string& folder) const override { return files_.names_in(folder); }
  std::string absolute(const std::string& path) const override { return files_.absolute(path); }
  std::string read_bytes(const std::string& path, Bytes limit) const override { return files_.read_bytes(path, limit); }
  void write(const std::string& path, std::string_view content) override { to_change().write(path, content); }
  void remove(const std::string& path) override { to_change().remove(path); }

 private:
  FileStore& to_change() {
    if (changes_left_-- <= 0) throw std::system_error(std::make_error_code(std::errc::io_error));
    return files_;
  }

  FileStore& files_;
  int changes_left_;
};

Trace one_kernel_each(int ranks, double micros) {
  return Trace(ranks, {.world_size = ranks, .nodes = {kernel(0, microseconds(micros))}});
}

// Each rank's kernel, in whole microseconds, or "refused".
std::string kernels_in(const FileStore& files) {
  try {
    std::string kernels;
    for (const RankTrace& rank : load_chakra("step", files)) {
      kernels += std::to_string(std::lround(rank.nodes.at(0).duration / microseconds(1)));
    }
    return kernels;
  } catch (const InputError& error) {
    CHECK(error.fault().remedy == "export the trace again");
    return "refused";
  }
}

TEST_CASE("wherever an export stops, it leaves the older trace, the newer one, or one that is refused") {
  for (const int ranks : {2, 3, 4}) {
    std::set<std::string> left;
    for (int changes = 0; changes < 8; ++changes) {
      const SharedFiles files = memory_files();
      save_chakra(one_kernel_each(3, 1), "step", *files);
      StoppingFiles stopping(*files, changes);
      try {
        save_chakra(one_kernel_each(ranks, 2), "step", stopping);
        CHECK(kernels_in(*files) == std::string(ranks, '2'));
      } catch (const std::system_error&) {
        left.insert(kernels_in(*files));
      }
    }
    CHECK(left == std::set<std::string>{"111", "refused"});
  }
}

}  // namespace
}  // namespace rackcast::trace_tests
