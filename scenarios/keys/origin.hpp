#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scenarios/io/file_store.hpp"
#include "scenarios/keys/json.hpp"
#include "sim/error.hpp"

namespace rackcast {

// Where a scenario was written, so that a fault found later can point there.
struct Origin {
  std::string file;
  std::string variant;
  std::shared_ptr<const KeyPositions> positions;
  std::vector<std::string> set_keys;     // given on the command line
  bool swept = false;                    // whether it is a point of the file's sweep
  SharedFiles files = no_files();        // that hold whatever the scenario names
  std::shared_ptr<const Json> stated{};  // its keys as the user wrote them; null for a point of a sweep

  // Where the files that the scenario names are looked for; empty for the working directory.
  std::string directory() const;
  // The same error, with the file and the line of its key, or of the nearest key above it that the user wrote.
  InputError locate(const InputError& error) const;
};

}  // namespace rackcast
