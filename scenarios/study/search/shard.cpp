#include "scenarios/study/search/shard.hpp"

#include <fmt/core.h>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {

Shard parse_shard(std::string_view text) {
  std::string_view rest = text;
  const auto index = scan::integer(scan::take_until(rest, '/'));
  const auto count = scan::integer(rest);
  if (!index || !count || *index < 1 || *index > *count || *count > most_shards) {
    refuse("--shard", scan::excerpt(text), "it does not name a shard",
           fmt::format("write 2/8 for the second of eight; there may be up to {}", most_shards));
  }
  return {static_cast<int>(*index), static_cast<int>(*count)};
}

}  // namespace rackcast
