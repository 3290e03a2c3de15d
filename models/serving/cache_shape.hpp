#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "models/layers/steps.hpp"
#include "sim/quantity.hpp"

// What a request holds in one GPU's memory, and what its next token reads. Both are sums over a few reaches into the
// request's past, so a batch needs one running count of tokens for each reach, whatever its layers are.
namespace rackcast {

// The whole past, the latest `limit` tokens, or those of the present chunk of `limit`.
struct Reach {
  int limit = 0;  // 0 for the whole past
  bool chunked = false;
  double slots = 0;  // that each of its tokens holds, over all layers

  double tokens(int context) const {
    return limit == 0 ? context : chunked ? context % limit : std::min(context, limit);
  }
  bool grows(int context) const { return limit == 0 || chunked || context < limit; }
  // Pairs of a query and a key among the first `context` tokens.
  double pairs(double context) const;
};

// A figure for each reach.
struct ByReach {
  // The whole past, a window, its chunks, and an indexer's choice of tokens or of compressed entries.
  std::array<double, 5> values{};

  double& operator[](std::size_t reach) { return values[reach]; }
  double operator[](std::size_t reach) const { return values[reach]; }
  ByReach& operator+=(const ByReach& other) {
    for (std::size_t reach = 0; reach < values.size(); ++reach) values[reach] += other[reach];
    return *this;
  }
  friend ByReach operator*(ByReach figures, double times) {
    for (double& value : figures.values) value *= times;
    return figures;
  }
  double dot(const ByReach& other) const {
    double sum = 0;
    for (std::size_t reach = 0; reach < values.size(); ++reach) sum += values[reach] * other[reach];
    return sum;
  }
};

// The layers whose attention kernels, or indexers, have one shape.
struct CacheReader {
  struct Kernel {
    double heads = 0;
    double qk_dim = 0, v_dim = 0;                    // for a prompt
    double decoding_qk_dim = 0, decoding_v_dim = 0;  // for a new token
    double entry_bytes = 0;
    double score_bytes = 0;  // that it writes and reads again for each pair; attention's scores stay on the chip

    friend bool operator==(const Kernel&, const Kernel&) = default;
  };

  Kernel kernel;
  double layers = 0;
  ByReach entries{};  // that a query meets for each token of a reach, over those layers
};

struct ScanLayers {
  layers::Scan scan;
  double layers = 0;
};

struct CacheShape {
  // Layers' entries differ in size, so the cache is counted in bytes: those of one GPU, had it every layer.
  static constexpr Bytes slot{1};

  std::vector<Reach> reaches{Reach{}};  // the first is the whole past
  std::vector<CacheReader> readers;
  std::vector<ScanLayers> scans;
  double fixed_slots = 0;  // that a request holds whatever its length
  double token_slots = 0;  // that a token adds, before any window is full

  // Attention's entries take `value_bytes` for each value.
  void add_layers(const layers::LayerSteps& layer, double count, double value_bytes);

  double slots(double tokens) const {
    if (reaches.size() == 1) return fixed_slots + token_slots * tokens;
    double sum = fixed_slots;
    for (const Reach& reach : reaches)
      sum += reach.slots * (reach.limit > 0 ? std::min<double>(tokens, reach.limit) : tokens);
    return sum;
  }
  // Pages hold 16 tokens, and a request's last page is half empty on average.
  double page_waste() const { return 8 * token_slots; }

 private:
  std::size_t find_reach(int limit, bool chunked = false);
  CacheReader& add_reader(const CacheReader::Kernel& kernel, double count);
  void hold(std::size_t reach, double bytes);
};

}  // namespace rackcast
