#include "models/serving/cache_shape.hpp"

#include <cmath>
#include <variant>

#include "models/compute/operators.hpp"
#include "sim/error.hpp"

namespace rackcast {

double Reach::pairs(double context) const {
  if (limit == 0 || context == 0) return context * context / 2;
  if (!chunked) return context * causal_keys(context, limit);
  const double rest = std::fmod(context, limit);
  return ((context - rest) * limit + rest * rest) / 2;
}

std::size_t CacheShape::find_reach(int limit, bool chunked) {
  for (std::size_t reach = 0; reach < reaches.size(); ++reach) {
    if (reaches[reach].limit == limit && reaches[reach].chunked == chunked) return reach;
  }
  ensure(reaches.size() < ByReach{}.values.size(), "a model has more reaches than are counted");
  reaches.push_back({limit, chunked});
  return reaches.size() - 1;
}

CacheReader& CacheShape::add_reader(const CacheReader::Kernel& kernel, double count) {
  auto reader = std::ranges::find(readers, kernel, &CacheReader::kernel);
  if (reader == readers.end()) reader = readers.insert(reader, {kernel});
  reader->layers += count;
  return *reader;
}

void CacheShape::hold(std::size_t reach, double bytes) {
  reaches[reach].slots += bytes;
  token_slots += bytes;
}

void CacheShape::add_layers(const layers::LayerSteps& layer, double count, double value_bytes) {
  const auto add_attention = [&](const layers::Attend& attend) {
    const double bytes = attend.cached_values * value_bytes;
    CacheReader& reader = add_reader(
        {attend.heads, attend.qk_dim, attend.v_dim, attend.decoding_qk_dim, attend.decoding_v_dim, bytes}, count);
    if (attend.window > 0) {
      // A chunk is read as far as it goes, but needs room for all of it.
      hold(find_reach(attend.window), bytes * count);
      reader.entries[find_reach(attend.window, attend.chunked)] += count;
    }
    if (attend.compression == 0) return;
    // Any entry may be chosen later, so all are kept.
    hold(0, bytes * count / attend.compression);
    const double chosen_tokens = std::min(1.0 * attend.selected * attend.compression, 2e9);
    reader.entries[find_reach(static_cast<int>(chosen_tokens))] += count / attend.compression;
  };
  const auto add_index = [&](const layers::Index& index) {
    // The scores are written in 32 bits, and read to choose among them.
    add_reader({index.heads, index.dim, 0, index.dim, 0, index.cached_values, 8}, count).entries[0] +=
        count / index.compression;
    hold(0, index.cached_values * count / index.compression);
  };
  const auto add_scan = [&](const layers::Scan& scan) {
    scans.push_back({scan, count});
    fixed_slots += scan.served_bytes() * count;
  };
  const layers::Overloaded add{add_attention, add_index, add_scan, [](const auto& /*keeps_nothing*/) {}};
  for (const layers::Step& step : layer.steps) std::visit(add, step);
  fixed_slots += layer.pending_bytes * count;
}

}  // namespace rackcast
