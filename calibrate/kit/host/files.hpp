#pragma once

#include <string>
#include <utility>

namespace rackcast::kit {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

std::string folder_of(const std::string& path);

/// Throw UsageError, naming `flag`, unless files can be made in `folder`, or `replace_file` can write `path`.
void require_writable_folder(const std::string& flag, const std::string& folder);
void require_replaceable(const std::string& flag, const std::string& path);

/// The draft that `replace_file` writes before renaming it.
std::string draft_of(const std::string& path);

/// A reader sees the old content or the new, never a part.
void replace_file(const std::string& path, const std::string& content);

/// The first kilobyte of a file; empty if it cannot be read.
std::string read_start(const std::string& path);

}  // namespace rackcast::kit
