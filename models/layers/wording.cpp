// A model's layers in words.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/layers/layer_stack.hpp"

namespace rackcast {
namespace {

// Counts of kinds, in the order of their first appearance.
class KindTally {
 public:
  void add(std::string_view title, int count) {
    auto entry = std::ranges::find(counts_, title, &Entry::first);
    if (entry == counts_.end()) entry = counts_.emplace(entry, title, 0);
    entry->second += count;
  }

  bool empty() const { return counts_.empty(); }

  std::string words(std::string_view noun) const {
    std::string text;
    for (const Entry& entry : counts_) {
      const char* before = text.empty() ? "" : &entry == &counts_.back() ? " and " : ", ";
      text += fmt::format("{}{} {}", before, entry.second, entry.first);
    }
    return fmt::format("{} {}{}", text, noun, counts_.size() == 1 && counts_[0].second == 1 ? "" : "s");
  }

 private:
  using Entry = std::pair<std::string_view, int>;
  std::vector<Entry> counts_;
};

}  // namespace

std::string word_layers(const Transformer& model) {
  const layers::LayerStack stack(model);
  // A layer is called by its first sublayer.
  KindTally first, others;
  for (int type = 0; type < stack.types(); ++type) {
    for (const layers::Kind* kind : stack.kinds(type)) {
      (kind == stack.kinds(type).front() ? first : others).add(kind->title, stack.count(type));
    }
  }
  return first.words("layer") + (others.empty() ? "" : ", with " + others.words("block"));
}

}  // namespace rackcast
