#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scenarios/io/file_store.hpp"

// The syntax that slurm.conf, gres.conf and topology.conf share.
namespace rackcast {

struct SlurmRecord {
  std::string place;                                          // "slurm.conf:12"
  std::vector<std::pair<std::string, std::string>> settings;  // with the keys in lower case

  // The last value of `key`; null where it has none.
  const std::string* find(std::string_view key) const;
};

using SlurmKeys = std::initializer_list<std::string_view>;

// Whether some line starts with one of these keys, given in lower case, and an equals sign.
bool has_slurm_record(std::string_view text, SlurmKeys first_keys);

// Visits each line that starts with one of `first_keys`, or every line where there are none, in this file and in those
// that it includes. An InputError of `visit` gets the line's place. Returns a warning for each file not found.
std::vector<std::string> read_slurm_records(std::string_view text, const std::string& file, const FileStore& files,
                                            SlurmKeys first_keys, const std::function<void(const SlurmRecord&)>& visit);

}  // namespace rackcast
