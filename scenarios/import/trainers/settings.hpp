#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/import/statements.hpp"
#include "scenarios/keys/json.hpp"

namespace rackcast::trainers {

// One setting of a trainer, from a file, a command line or a log.
struct Setting {
  std::string value;  // a list is "[a, b]"
  std::string place;
  std::string written;  // its name as the file has it
  std::string open{};   // why the value cannot be told
  Statement::Basis basis = Statement::read;

  // Empty, "None", "null" and "auto" leave the choice to the trainer.
  bool is_null() const;
};

// By dotted name, in lower case and with _ for -.
using Settings = std::map<std::string, Setting, std::less<>>;

std::string setting_name(std::string_view written);
Settings settings_of(const Json& document, const KeyPositions& positions, const std::string& file);

// The first that is not null of the `names`, which have spaces between them.
const Setting* find_setting(const Settings& settings, std::string_view names);
// Whether any name starts with one of the `prefixes`.
bool has_section(const Settings& settings, std::string_view prefixes);
// Copies what lies directly under each prefix to `to`, without the prefix. The first counts.
void lift_sections(const Settings& from, std::string_view prefixes, Settings& to);

// Follows OmegaConf's ${...} among the settings. One that leads nowhere leaves its setting open.
void resolve_references(Settings& settings);

bool is_one_of(std::string_view word, std::string_view words);
// The items of a list in any spelling: "[a, b]", "['a','b']", "a,b" or "a b".
std::vector<std::string> list_items(std::string_view text);
// A list of whole numbers, also as Python builds one: "([0]*3+[1]*58)". Empty for anything else.
std::vector<int> number_list(std::string_view text);

}  // namespace rackcast::trainers
