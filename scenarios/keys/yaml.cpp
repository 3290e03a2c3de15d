#include "scenarios/keys/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <unordered_map>
#include <vector>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::size_t yaml_size_limit = std::size_t{1} << 20;
constexpr std::size_t yaml_depth_limit = 64;
constexpr std::size_t yaml_path_limit = 512;  // longer paths get no position
// An alias copies its anchor, so ten lines can stand for a billion values. A value weighs its text and this much more.
constexpr std::size_t yaml_value_weight = 16;
constexpr std::size_t yaml_copy_limit = std::size_t{4} << 20;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

Json plain_yaml_scalar(const std::string& text, bool as_pyyaml) {
  const std::string word = scan::lower(text);
  if (word == "true" || (as_pyyaml && is_one_of(word, {"yes", "on"}))) return true;
  if (word == "false" || (as_pyyaml && is_one_of(word, {"no", "off"}))) return false;
  if (text.find_first_not_of("0123456789+-._eE") != std::string::npos || text.starts_with('_')) return text;
  const std::string digits = scan::replace_all(text.starts_with('+') ? text.substr(1) : text, "_", "");
  // Parsers disagree on whether 010 is eight or ten, and it may be part of a host's name.
  if (digits.size() > 1 && digits[0] == '0' && scan::is_digit(digits[1])) return text;
  if (const auto whole = scan::integer(digits))
    return *whole < 0 ? Json(*whole) : Json(static_cast<std::uint64_t>(*whole));
  if (const auto number = scan::number(digits)) return *number;
  return text;
}

class YamlBuilder final : public YAML::EventHandler {
 public:
  YamlBuilder(const std::string& file, KeyPositions* positions, bool as_pyyaml)
      : file_(file), positions_(positions), as_pyyaml_(as_pyyaml) {}

  std::optional<Json> document;

  void OnDocumentStart(const YAML::Mark& mark) override { document_start_ = mark; }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    begin_value(mark);
    store({nullptr}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (awaits_key()) {
      if (anchor != YAML::NullAnchor) anchors_[anchor] = {text};
      take_key(mark, text);
      return;
    }
    begin_value(mark);
    const bool typed = tag == "?" || tag.ends_with(":int") || tag.ends_with(":float") || tag.ends_with(":bool");
    store({typed ? plain_yaml_scalar(text, as_pyyaml_) : Json(text), yaml_value_weight + text.size()}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) fail(mark, "this alias is inside its own anchor", "write the value out");
    begin_value(mark);
    if (levels_.size() + found->second.depth > yaml_depth_limit) fail_deep(mark);
    count_copy(mark, found->second);
    store(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, false);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, true);
  }

  void OnSequenceEnd() override { close(Json(std::move(levels_.back().values))); }

  void OnMapEnd() override {
    Level& level = levels_.back();
    for (const Json& merged : level.merged) {
      for (const auto& [name, value] : merged.get_ref<const Json::object_t&>()) {
        if (!level.index.emplace(name, level.keys.size()).second) continue;
        level.keys.push_back(name);
        level.values.push_back(value);
      }
    }
    // ordered_json searches all its members at each insertion.
    Json object = Json::object();
    auto& members = object.get_ref<Json::object_t&>();
    members.reserve(level.keys.size());
    for (std::size_t i = 0; i < level.keys.size(); ++i) {
      members.emplace_back(std::move(level.keys[i]), std::move(level.values[i]));
    }
    close(std::move(object));
  }

  [[noreturn]] void fail(const YAML::Mark& mark, std::string problem, std::string remedy,
                         std::string value = {}) const {
    throw InputError({fmt::format("{}:{}", file_, position(mark)), scan::excerpt(path(), 100), std::move(value),
                      std::move(problem), std::move(remedy)});
  }

 private:
  struct Value {  // NOLINT(bugprone-exception-escape): a Json's destructor may allocate
    Json json;
    std::size_t weight = yaml_value_weight;
    std::size_t depth = 0;
  };

  struct Level {
    bool object = false;
    YAML::Mark start;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<std::string> key;  // whose value comes next
    std::vector<std::string> keys;
    Json::array_t values, merged;
    std::unordered_map<std::string, std::size_t> index;
    std::size_t weight = yaml_value_weight;
    std::size_t depth = 0;
  };

  static std::string position(const YAML::Mark& mark) { return fmt::format("{}:{}", mark.line + 1, mark.column + 1); }

  bool awaits_key() const { return !levels_.empty() && levels_.back().object && !levels_.back().key; }

  std::string path() const {
    std::string dotted;
    for (const Level& level : levels_) {
      if ((level.object && !level.key) || dotted.size() > yaml_path_limit) break;
      if (&level != &levels_.front()) dotted += '.';
      dotted += level.key ? level.key->substr(0, yaml_path_limit + 1) : std::to_string(level.values.size());
    }
    return dotted;
  }

  void record_position(const YAML::Mark& mark) {
    if (positions_ == nullptr) return;
    if (std::string dotted = path(); dotted.size() <= yaml_path_limit)
      (*positions_)[std::move(dotted)] = position(mark);
  }

  void take_key(const YAML::Mark& mark, const std::string& name) {
    Level& level = levels_.back();
    level.key = name;
    level.weight += name.size();
    if (!as_pyyaml_ && level.index.contains(name)) fail(mark, "this key is given twice", "keep one of them");
    record_position(mark);
  }

  void begin_value(const YAML::Mark& mark) {
    if (awaits_key()) fail(mark, "a key must come here", "write key: value, and put text with brackets in quotes");
    if (!levels_.empty() && !levels_.back().object) record_position(mark);
    value_start_ = mark;
  }

  [[noreturn]] void fail_deep(const YAML::Mark& mark) {
    levels_.clear();  // a path this long would only hide the message
    fail(mark, fmt::format("it nests deeper than {} levels", yaml_depth_limit), "flatten the document");
  }

  void count_copy(const YAML::Mark& mark, const Value& value) {
    copied_ += value.weight;
    if (copied_ > yaml_copy_limit) fail(mark, "its anchors and aliases stand for over 4 MiB", "use fewer of them");
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, bool object) {
    begin_value(mark);
    if (levels_.size() == yaml_depth_limit) fail_deep(mark);
    levels_.push_back({.object = object, .start = mark, .anchor = anchor});
  }

  void close(Json json) {
    const Level level = std::move(levels_.back());
    levels_.pop_back();
    value_start_ = level.start;
    store({std::move(json), level.weight, level.depth + 1}, level.anchor);
  }

  void merge_into(Level& level, Json json) const {
    for (Json& merged : json.is_array() ? std::move(json) : Json::array({std::move(json)})) {
      if (!merged.is_object()) fail(value_start_, "only keys can be merged", "give << an alias of a mapping");
      level.merged.push_back(std::move(merged));
    }
  }

  void store(Value value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      count_copy(value_start_, value);
      anchors_[anchor] = value;
    }
    if (levels_.empty()) {
      if (value.json.is_null()) return;
      if (document) fail(document_start_, "a second document starts here", "keep one document in each file");
      document = std::move(value.json);
      return;
    }
    Level& level = levels_.back();
    level.weight += value.weight;
    level.depth = std::max(level.depth, value.depth);
    if (!level.key) {
      level.values.push_back(std::move(value.json));
    } else if (*level.key == "<<") {
      merge_into(level, std::move(value.json));
    } else if (const auto [slot, added] = level.index.emplace(*level.key, level.keys.size()); added) {
      level.keys.push_back(*level.key);
      level.values.push_back(std::move(value.json));
    } else {
      level.values[slot->second] = std::move(value.json);
    }
    level.key.reset();
  }

  const std::string& file_;
  KeyPositions* positions_;
  bool as_pyyaml_;
  std::vector<Level> levels_;
  std::unordered_map<YAML::anchor_t, Value> anchors_;
  std::size_t copied_ = 0;
  YAML::Mark document_start_, value_start_;
};

[[noreturn]] void explain_yaml_error(const YamlBuilder& builder, const YAML::Exception& error, std::string_view text) {
  std::string_view line;
  for (int number = 0; number <= error.mark.line; ++number) line = scan::take_until(text, '\n');
  const auto fail = [&](std::string problem, std::string remedy) {
    builder.fail(error.mark, std::move(problem), std::move(remedy), scan::excerpt(scan::trim(line), 40));
  };
  if (scan::contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) {
    fail("the line is indented with a tab", "indent it with spaces");
  }
  if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) fail("a quote is never closed", "add the closing quote");
  if (error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW || error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW) {
    fail("a bracket is not closed, or a comma is missing inside it", "add it");
  }
  builder.fail(error.mark, fmt::format("this is not valid YAML ({})", scan::excerpt(error.msg)),
               "line the key up with its neighbours, and put text that holds \": \" or starts with a symbol in quotes",
               scan::excerpt(scan::trim(line), 40));
}

// The first line that is neither blank, nor a comment of YAML's, nor a Markdown fence.
std::string_view first_words(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = scan::trim(scan::take_until(text, '\n'));
    if (!line.empty() && !line.starts_with('#') && !line.starts_with("```")) return line;
  }
  return {};
}

}  // namespace

std::string without_paste_marks(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const std::string_view line = scan::take_until(text, '\n');
    if (!line.starts_with("```")) clean += line;
    clean += '\n';
  }
  return scan::replace_all(scan::replace_all(clean, "\u00A0", " "), "\u200B", "");
}

Json parse_yaml(std::string_view text, const std::string& file, KeyPositions* positions, bool as_pyyaml) {
  if (text.size() > yaml_size_limit) {
    throw InputError(
        {file, {}, {}, "it is YAML of over 1 MiB", "check that it is the right file, or write it as JSON"});
  }
  // Without a last line, yaml-cpp lets an unclosed quote swallow the rest of the file.
  const std::string clean = without_paste_marks(text) + "#";
  std::istringstream stream(clean);
  YamlBuilder builder(file, positions, as_pyyaml);
  try {
    YAML::Parser parser(stream);
    // Empty documents may stand around the one that counts. yaml-cpp finds no end of them after a stray comma.
    constexpr int most_documents = 8;
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == most_documents) {
        throw InputError({file, {}, {}, "text stands outside its document", "look for a stray comma or bracket"});
      }
    }
  } catch (const YAML::Exception& error) {
    explain_yaml_error(builder, error, clean);
  }
  if (!builder.document) throw InputError({file, {}, {}, "it is empty", "write its keys, each as key: value"});
  return std::move(*builder.document);
}

bool has_yaml_name(std::string_view path) {
  const std::string name = scan::lower(path);
  return name.ends_with(".yaml") || name.ends_with(".yml");
}

bool is_yaml(std::string_view text, std::string_view file) {
  const std::string_view line = first_words(text);
  if (line.empty()) return has_yaml_name(file);
  if (line.starts_with("---") || line.starts_with("%YAML")) return true;
  if (line.starts_with("//") || line.starts_with("/*")) return false;
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  const bool starts_with_key = word.ends_with(':') && (scan::is_letter(word[0]) || word[0] == '$');
  // A line such as "Offer: two racks" may also be a stray title above JSON.
  const bool titles_json =
      scan::trim(text.substr(static_cast<std::size_t>(line.end() - text.begin()))).starts_with('{');
  return has_yaml_name(file) || (starts_with_key && !titles_json);
}

Json parse_json_or_yaml(std::string_view text, const std::string& file, KeyPositions* positions) {
  return is_yaml(text, file) ? parse_yaml(text, file, positions) : parse_json(text, file, positions);
}

}  // namespace rackcast
