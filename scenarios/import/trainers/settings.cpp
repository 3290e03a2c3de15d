#include "scenarios/import/trainers/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/import/shell/script.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast::trainers {
namespace {

constexpr std::size_t most_settings = 20'000;
constexpr std::size_t longest_number_list = 10'000;

std::string value_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(value_text(item));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

void flatten(const Json& object, const std::string& path, const std::string& name, const KeyPositions& positions,
             const std::string& file, Settings& out) {
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    if (out.size() >= most_settings || path.size() > 1000) {
      throw InputError({file,
                        {},
                        {},
                        "it has over 20,000 settings, or a name of over 1,000 letters",
                        "check that it is a trainer's configuration"});
    }
    const std::string written = path + key;
    if (value.is_object()) {
      flatten(value, written + ".", name + setting_name(key) + ".", positions, file, out);
      continue;
    }
    const auto at = positions.find(written);
    Setting setting{value_text(value),
                    at == positions.end() ? file : file + ":" + at->second.substr(0, at->second.find(':')),
                    key.starts_with("--") ? key : written};
    if (scan::contains(setting.value, shell::unread_mark)) setting.open = "only running the script would give it";
    if (setting.value == "???") setting.open = "the file leaves it to be given";
    out[name + setting_name(key)] = std::move(setting);
  }
}

// Sums and repetitions of lists.
class NumberLists {
 public:
  explicit NumberLists(std::string_view text) : text_(text) {
    std::erase_if(text_, [](char c) { return scan::is_space(c) || c == '"' || c == '\''; });
    rest_ = text_;
  }

  std::vector<int> whole() {
    std::vector<int> all = sum(0);
    return failed_ || !rest_.empty() ? std::vector<int>() : all;
  }

 private:
  bool take(char sign) {
    if (failed_ || !rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int number() {
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    rest_.remove_prefix(digits.size());
    if (digits.empty() || digits.size() > 7) failed_ = true;
    return failed_ ? 0 : static_cast<int>(scan::integer(digits).value_or(0));
  }

  void extend(std::vector<int>& list, const std::vector<int>& more) {
    made_ += more.size() + 1;
    if (list.size() + more.size() > longest_number_list || made_ > 20 * longest_number_list) failed_ = true;
    if (!failed_) list.insert(list.end(), more.begin(), more.end());
  }

  std::vector<int> sum(int depth) {
    std::vector<int> all;
    if (depth > 8) failed_ = true;
    for (bool more = true; more; more = take('+')) {
      std::vector<int> term;
      if (take('(')) {
        term = sum(depth + 1);
        if (!take(')')) failed_ = true;
      } else if (take('[')) {
        while (!failed_ && !take(']')) {
          extend(term, {number()});
          take(',');
        }
      } else {
        failed_ = true;
      }
      for (int times = take('*') ? number() : 1; times > 0 && !failed_; --times) extend(all, term);
    }
    return all;
  }

  std::string text_;
  std::string_view rest_;
  std::size_t made_ = 0;
  bool failed_ = false;
};

}  // namespace

bool Setting::is_null() const {
  return open.empty() && (value.empty() || (value.size() <= 4 && is_one_of(scan::lower(value), "none null auto ~ []")));
}

std::string setting_name(std::string_view written) {
  written.remove_prefix(std::min(written.find_first_not_of("-+"), written.size()));
  return scan::replace_all(scan::lower(written), "-", "_");
}

Settings settings_of(const Json& document, const KeyPositions& positions, const std::string& file) {
  Settings all;
  if (document.is_object()) flatten(document, "", "", positions, file, all);
  return all;
}

const Setting* find_setting(const Settings& settings, std::string_view names) {
  for (const std::string_view name : scan::words(names)) {
    const auto found = settings.find(name);
    if (found != settings.end() && !found->second.is_null()) return &found->second;
  }
  return nullptr;
}

bool has_section(const Settings& settings, std::string_view prefixes) {
  return std::ranges::any_of(scan::words(prefixes), [&](std::string_view prefix) {
    const auto found = settings.lower_bound(prefix);
    return found != settings.end() && found->first.starts_with(prefix);
  });
}

void lift_sections(const Settings& from, std::string_view prefixes, Settings& to) {
  for (const std::string_view prefix : scan::words(prefixes)) {
    for (auto at = from.lower_bound(prefix); at != from.end() && at->first.starts_with(prefix); ++at) {
      const std::string name = at->first.substr(prefix.size());
      if (!scan::contains(name, ".") && find_setting(to, name) == nullptr) to[name] = at->second;
    }
  }
}

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(scan::words(words), word) > 0;
}

std::vector<std::string> list_items(std::string_view text) {
  std::string spaced = scan::lower(text);
  std::ranges::replace_if(spaced, [](char c) { return scan::contains("[](),'\"", {&c, 1}); }, ' ');
  const auto words = scan::words(spaced);
  return {words.begin(), words.end()};
}

std::vector<int> number_list(std::string_view text) { return NumberLists(text).whole(); }

}  // namespace rackcast::trainers
