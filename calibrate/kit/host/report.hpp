#pragma once

#include <concepts>
#include <string>
#include <utility>
#include <vector>

namespace rackcast::kit {

/// A JSON value, held as its text. The kit only writes JSON, and must build without a library for it.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json() = default;
  Json(bool value) : text_(value ? "true" : "false") {}
  /// Six significant digits; null unless finite.
  Json(double value);
  template <std::integral Integer>
  Json(Integer value) : text_(std::to_string(value)) {}
  Json(const std::string& value);
  Json(const char* value) : Json(std::string(value)) {}

  static Json object(const Members& members);
  static Json array(const std::vector<Json>& items);
  /// The `text()` of a value made by another rank.
  static Json verbatim(std::string text);

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

/// The output file; docs/kit.md describes its keys.
struct Report {
  bool complete = false;
  int ranks = 0;
  int nodes = 0;
  int gpus_per_node = 0;
  Json software, launch, storage;
  std::vector<Json> gpus, kernels, copies, collectives, overlap, soak, notes;
  std::vector<std::string> warnings;

  /// One line for each entry of a list, so that two runs can be compared with diff.
  std::string text() const;
};

}  // namespace rackcast::kit
