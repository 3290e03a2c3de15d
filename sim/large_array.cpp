#include "sim/large_array.hpp"

#include <sys/mman.h>

#include <memory>

namespace rackcast {

void prefer_large_pages(std::span<std::byte> memory) {
  constexpr std::size_t page = std::size_t{1} << 21U;
  void* first = memory.data();
  std::size_t size = memory.size();
  if (std::align(page, page, first, size) != nullptr) madvise(first, size / page * page, MADV_HUGEPAGE);
}

}  // namespace rackcast
