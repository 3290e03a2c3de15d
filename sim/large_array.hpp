#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace rackcast {

// Asks the system to back untouched memory with pages of 2 MiB. It may decline.
void prefer_large_pages(std::span<std::byte> memory);

// `count` zeros, for an array by link. A million GPUs have eight million links, which are visited in no order: with
// small pages, finding the page takes as long as the visit.
template <class T>
std::vector<T> large_array(std::size_t count) {
  std::vector<T> array;
  array.reserve(count);
  prefer_large_pages(std::as_writable_bytes(std::span(array.data(), count)));
  array.resize(count);
  return array;
}

}  // namespace rackcast
