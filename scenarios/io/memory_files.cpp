#include <zlib.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <mutex>
#include <new>
#include <utility>

#include "scenarios/io/file_faults.hpp"
#include "scenarios/io/file_store.hpp"

namespace rackcast {
namespace {

std::string unpack_gzip(std::string packed, const std::string& path, Bytes limit) {
  z_stream stream{};
  constexpr int gzip_window = 16 + MAX_WBITS;
  if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0;) {
    if (status == Z_STREAM_END) inflateReset(&stream);  // a file may hold several members
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      refuse_path(path, status == Z_BUF_ERROR ? "the gzip data is cut short" : "the gzip data is damaged",
                  "copy or pack the file again");
    }
    bytes.append(chunk.data(), chunk.size() - stream.avail_out);
    if (static_cast<double>(bytes.size()) > limit.value) refuse_size(path, limit, "unpacked, ");
  }
  return bytes;
}

class MemoryFiles : public FileStore {
 public:
  bool exists(const std::string& path) const override {
    if (is_folder(path)) return true;
    const std::scoped_lock lock(mutex_);
    return contents_.contains(absolute(path));
  }
  bool is_folder(const std::string& path) const override { return !names_in(path).empty(); }
  std::vector<std::string> names_in(const std::string& folder) const override {
    std::string prefix = absolute(folder);
    if (!prefix.ends_with('/')) prefix += '/';
    std::vector<std::string> names;
    const std::scoped_lock lock(mutex_);
    for (auto at = contents_.lower_bound(prefix); at != contents_.end() && at->first.starts_with(prefix); ++at) {
      std::string name = at->first.substr(prefix.size(), at->first.find('/', prefix.size()) - prefix.size());
      if (names.empty() || names.back() != name) names.push_back(std::move(name));
    }
    return names;
  }
  // The working folder is the root.
  std::string absolute(const std::string& path) const override {
    return (std::filesystem::path("/") / path).lexically_normal();
  }

  std::string read_bytes(const std::string& path, Bytes limit) const override {
    if (is_folder(path)) refuse_reading(path, EISDIR);
    std::unique_lock lock(mutex_);
    const auto found = contents_.find(absolute(path));
    if (found == contents_.end()) refuse_reading(path, ENOENT);
    if (static_cast<double>(found->second.size()) > limit.value) refuse_size(path, limit, "");
    std::string bytes = found->second;
    lock.unlock();
    if (bytes.starts_with("\x1f\x8b")) return unpack_gzip(std::move(bytes), path, limit);
    return bytes;
  }
  void write(const std::string& path, std::string_view content) override {
    if (absolute(path).ends_with('/') || is_folder(path)) refuse_writing(path, EISDIR);
    const std::scoped_lock lock(mutex_);
    contents_[absolute(path)] = content;
  }
  void remove(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    contents_.erase(absolute(path));
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> contents_;  // by absolute path
};

class NoFiles final : public MemoryFiles {
 public:
  void write(const std::string& path, std::string_view /*content*/) override { refuse_writing(path, EROFS); }
};

}  // namespace

SharedFiles memory_files(const std::map<std::string, std::string>& contents) {
  auto files = std::make_shared<MemoryFiles>();
  for (const auto& [path, content] : contents) files->write(path, content);
  return files;
}

const SharedFiles& no_files() {
  static const SharedFiles files = std::make_shared<NoFiles>();
  return files;
}

}  // namespace rackcast
