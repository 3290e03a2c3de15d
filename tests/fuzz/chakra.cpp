// One rank of a Chakra trace: read, summarised and written again.
#include "scenarios/import/chakra.hpp"

#include "tests/fuzz/fuzzing.hpp"

int fuzz_chakra(const std::uint8_t* data, std::size_t size) {
  using namespace rackcast;
  const std::string_view bytes = fuzzing::bytes_of(data, size);
  starts_like_chakra(bytes);
  fuzzing::accepts([&] {
    const RankTrace rank = read_chakra(bytes, fuzzing::input_name);
    summarise_trace({rank});
    write_chakra(rank, 0);
  });
  return 0;
}
