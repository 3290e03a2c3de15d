#include "host/scratch_files.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <thread>

#include "host/sampling.hpp"
#include "host/text.hpp"

namespace rackcast::kit {
namespace {

/// Aligned for direct I/O. Random, and stamped on each page, so that neither compression nor deduplication helps.
struct alignas(4096) StorageBlock {
  std::array<uint64_t, ScratchFiles::block_bytes / sizeof(uint64_t)> words;

  explicit StorageBlock(uint64_t seed) {
    for (uint64_t& word : words) word = seed = seed * 6364136223846793005U + 1442695040888963407U;
  }

  void stamp(uint64_t number) {
    for (size_t word = 0; word < words.size(); word += 4096 / sizeof(uint64_t)) words[word] = number;
  }
};

/// Runs `stream`, which gives the blocks it moved, in a thread for each shard. Gives bytes a second.
double stream_side_by_side(const std::function<size_t(int shard, StorageBlock&, double start_s)>& stream) {
  std::array<std::unique_ptr<StorageBlock>, ScratchFiles::streams> buffers;
  std::array<std::thread, ScratchFiles::streams> threads;
  std::array<size_t, ScratchFiles::streams> moved{};
  std::array<std::string, ScratchFiles::streams> errors;
  for (auto& buffer : buffers) buffer = std::make_unique<StorageBlock>(static_cast<uint64_t>(now_s() * 1e9));

  const double start_s = now_s();
  for (int shard = 0; shard < ScratchFiles::streams; ++shard) {
    threads[shard] = std::thread([&, shard] {
      try {
        moved[shard] = stream(shard, *buffers[shard], start_s);
      } catch (const std::exception& error) {
        errors[shard] = error.what();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  const double elapsed_s = now_s() - start_s;

  size_t blocks = 0;
  for (int shard = 0; shard < ScratchFiles::streams; ++shard) {
    if (!errors[shard].empty()) throw std::runtime_error(errors[shard]);
    blocks += moved[shard];
  }
  return static_cast<double>(blocks * ScratchFiles::block_bytes) / elapsed_s;
}

void require_whole_block(ssize_t moved, const char* verb) {
  if (moved == static_cast<ssize_t>(ScratchFiles::block_bytes)) return;
  const std::string what = printed("cannot %s a whole block", verb);
  throw std::runtime_error(moved < 0 ? with_errno(what) : what);
}

}  // namespace

ScratchFiles::ScratchFiles(const std::string& folder) {
  for (int shard = 0; shard < streams; ++shard) {
    std::string path = folder + "/.rackcast-measure-XXXXXX";
    Descriptor file(mkostemp(path.data(), O_CLOEXEC));
    if (!file) throw std::runtime_error(with_errno("cannot make a file in \"" + folder + "\""));
    unlink(path.c_str());
    struct statfs system{};
    fstatfs(file.get(), &system);
    if (fcntl(file.get(), F_SETFL, O_DIRECT) != 0 || system.f_type == TMPFS_MAGIC) cache_bypassed_ = false;
    shards_.push_back({std::move(file)});
  }
}

size_t ScratchFiles::written_bytes() const {
  size_t blocks = 0;
  for (const Shard& shard : shards_) blocks += shard.blocks;
  return blocks * block_bytes;
}

double ScratchFiles::write(double seconds, size_t most_bytes) {
  // Others may be using this file system: leave them most of what is free.
  struct statfs system{};
  if (fstatfs(shards_[0].file.get(), &system) == 0 && system.f_blocks > 0) {
    most_bytes = std::min<size_t>(most_bytes, system.f_bavail * system.f_bsize / 8);
  }
  return stream_side_by_side([&](int index, StorageBlock& block, double start_s) {
    Shard& shard = shards_[index];
    shard.blocks = 0;
    do {
      block.stamp(shard.blocks);
      const auto offset = static_cast<off_t>(shard.blocks++ * block_bytes);
      require_whole_block(pwrite(shard.file.get(), &block, block_bytes, offset), "write");
    } while (now_s() - start_s < seconds && (shard.blocks + 1) * block_bytes * streams <= most_bytes);
    if (fdatasync(shard.file.get()) != 0) throw std::runtime_error(with_errno("cannot flush"));
    return shard.blocks;
  });
}

double ScratchFiles::read(double seconds) {
  for (const Shard& shard : shards_) posix_fadvise(shard.file.get(), 0, 0, POSIX_FADV_DONTNEED);
  return stream_side_by_side([&](int index, StorageBlock& block, double start_s) {
    const Shard& shard = shards_[index];
    size_t done = 0;
    for (; done < shard.blocks && (done == 0 || now_s() - start_s < seconds); ++done) {
      require_whole_block(pread(shard.file.get(), &block, block_bytes, static_cast<off_t>(done * block_bytes)), "read");
      if (block.words[0] != done) throw std::runtime_error("a block read back differs from what was written");
    }
    return done;
  });
}

}  // namespace rackcast::kit
