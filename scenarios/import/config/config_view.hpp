#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scenarios/keys/json.hpp"

namespace rackcast::configs {

using Spellings = std::initializer_list<std::string_view>;

// One object of a Hugging Face config, whose keys have several spellings and may be null.
class ConfigView {
 public:
  ConfigView(const Json& object, std::string prefix) : object_(object), prefix_(std::move(prefix)) {}

  // `name` may be dotted: "ffn_config.moe_top_k".
  const Json* find(std::string_view name) const;
  // Whether it holds anything but zero, false or an empty list.
  bool is_set(std::string_view name) const;
  std::optional<double> number(std::string_view name) const;
  // Zero where no spelling gives more.
  int size(Spellings names) const;
  int size_or(Spellings names, double usual) const;
  int needed(Spellings names) const { return size_or(names, 0); }
  bool flag(std::string_view name, bool usual) const;
  std::string text(std::string_view name) const;
  const std::vector<Json>& list(std::string_view name) const;

  [[noreturn]] void reject(std::string_view name, std::string problem, std::string remedy) const;
  [[noreturn]] void reject_architecture(std::string_view name, std::string_view type, std::string_view why) const;

 private:
  const Json& object_;
  std::string prefix_;
};

}  // namespace rackcast::configs
