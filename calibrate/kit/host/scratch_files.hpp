#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "host/files.hpp"

namespace rackcast::kit {

/// Files streamed side by side, as a checkpoint's shards are. They are unlinked at once, so nothing is ever left
/// behind.
class ScratchFiles {
 public:
  static constexpr int streams = 4;
  static constexpr size_t block_bytes = size_t{8} << 20;

  explicit ScratchFiles(const std::string& folder);

  /// False where the file system refuses direct I/O or lives in memory.
  bool cache_bypassed() const { return cache_bypassed_; }
  size_t written_bytes() const;

  /// Bytes a second, flushing included. Stops after `seconds` or `most_bytes`, but not before a block for each stream.
  double write(double seconds, size_t most_bytes);
  /// Bytes a second, reading what was written, once, for at most `seconds`. Throws where a block has changed.
  double read(double seconds);

 private:
  struct Shard {
    Descriptor file;
    size_t blocks = 0;
  };

  std::vector<Shard> shards_;
  bool cache_bypassed_ = true;
};

}  // namespace rackcast::kit
