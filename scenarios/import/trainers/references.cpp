// OmegaConf's interpolation, as NeMo, Megatron-Bridge and verl use it.

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "scenarios/import/shell/arithmetic.hpp"
#include "scenarios/import/trainers/settings.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

using Resolved = std::optional<std::string>;

class References {
 public:
  explicit References(Settings& settings) : settings_(settings) {}

  void resolve(const std::string& name, Setting& setting, int depth) {
    if (!setting.open.empty() || !scan::contains(setting.value, "${")) return;
    // Open until it is resolved, which also ends a circle.
    setting.open = scan::excerpt(setting.value) + " is not defined in the file";
    std::string text = setting.value;
    constexpr int most_references = 32;
    constexpr std::size_t longest = 1024;
    for (int count = 0; count < most_references && depth < 16 && text.size() < longest; ++count) {
      const std::size_t start = text.rfind("${");
      if (start == std::string::npos) {
        setting.value = std::move(text);
        setting.open.clear();
        return;
      }
      const std::size_t end = text.find('}', start);
      if (end == std::string::npos) return;
      const Resolved value = evaluate(name, text.substr(start + 2, end - start - 2), depth);
      if (!value) return;
      text.replace(start, end - start + 1, *value);
    }
  }

 private:
  Resolved value_of(const std::string& from, std::string_view written, int depth) {
    std::string name = setting_name(scan::trim(written));
    if (name.starts_with('.')) {
      std::string section = from;
      for (; name.starts_with('.'); name.erase(0, 1))
        section.resize(scan::contains(section, ".") ? section.rfind('.') : 0);
      name = section.empty() ? name : section + "." + name;
    }
    auto found = settings_.find(name);
    // NeMo's launcher mounts the file under the name of its stage, such as `training`.
    if (found == settings_.end() && scan::contains(name, ".")) found = settings_.find(name.substr(name.find('.') + 1));
    if (found == settings_.end()) return std::nullopt;
    resolve(found->first, found->second, depth + 1);
    return found->second.open.empty() ? Resolved(found->second.value) : std::nullopt;
  }

  Resolved evaluate(const std::string& from, const std::string& reference, int depth) {
    if (!scan::contains(reference, ":")) return value_of(from, reference, depth);
    std::string_view rest = reference;
    const std::string_view function = scan::take_until(rest, ':');
    if (rest.starts_with('-')) return std::string(rest.substr(1));  // the shell's ${X:-default}
    std::string expression(rest);
    const std::string_view first = scan::take_until(rest, ',');
    Resolved otherwise = rest.empty() ? std::nullopt : Resolved(scan::trim(rest));
    if (function == "oc.env") return otherwise;
    if (function == "oc.decode") return expression;
    if (function == "oc.select") {
      return settings_.contains(setting_name(first)) ? value_of(from, first, depth) : otherwise;
    }
    if (is_one_of(function, "multiply mul")) {
      expression = scan::replace_all(expression, ",", "*");
    } else if (is_one_of(function, "sum add")) {
      expression = scan::replace_all(expression, ",", "+");
    } else if (is_one_of(function, "int_div divide_floor floor_div")) {
      expression = fmt::format("{}/{}", first, rest);
    } else if (is_one_of(function, "divide_ceil ceil_div")) {
      expression = fmt::format("({0}+{1}-1)/{1}", first, rest);
    } else if (function != "eval") {
      return std::nullopt;
    }
    std::erase_if(expression, [](char c) { return c == '\'' || c == '"'; });
    const auto number = shell::calculate(expression);
    return number ? Resolved(std::to_string(*number)) : std::nullopt;
  }

  Settings& settings_;
};

}  // namespace

void resolve_references(Settings& settings) {
  References references(settings);
  for (auto& [name, setting] : settings) references.resolve(name, setting, 0);
}

}  // namespace rackcast::trainers
