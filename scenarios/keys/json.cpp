#include "scenarios/keys/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <vector>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::size_t json_depth_limit = 64;
constexpr std::size_t json_path_limit = 512;  // longer paths get no position, or each element would copy its parents'

// Turns offsets into "line:column". Columns count characters; rising offsets cost one pass in all.
class JsonLocator {
 public:
  explicit JsonLocator(std::string_view text) : text_(text) {}

  std::string operator()(std::size_t offset) {
    if (offset < offset_) *this = JsonLocator(text_);
    for (; offset_ < std::min(offset, text_.size()); ++offset_) {
      if (text_[offset_] == '\n') {
        ++line_;
        column_ = 1;
      } else if ((text_[offset_] & 0xC0) != 0x80) {
        ++column_;
      }
    }
    return fmt::format("{}:{}", line_, column_);
  }

 private:
  std::string_view text_;
  std::size_t offset_ = 0;
  std::size_t line_ = 1;
  std::size_t column_ = 1;
};

// The length of the comment, Markdown fence or invisible character that `rest` starts with; npos if unclosed.
std::size_t json_filler_length(std::string_view rest) {
  if (rest.starts_with("//") || rest.starts_with("```")) return std::min(rest.find('\n'), rest.size());
  if (rest.starts_with("/*")) {
    const std::size_t end = rest.find("*/", 2);
    return end == std::string_view::npos ? end : end + 2;
  }
  for (const std::string_view invisible : {"\u00A0", "\u200B", "\u202F", "\uFEFF"}) {
    if (rest.starts_with(invisible)) return invisible.size();
  }
  return 0;
}

// The length of the word for a number that is not finite, as Python writes them, that `rest` starts with; else 0.
std::size_t non_finite_length(std::string_view rest) {
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (rest.starts_with(word)) return word.size();
  }
  return 0;
}

// Strict JSON with every offset unchanged: comments and trailing commas become spaces. With `non_finite`, such
// numbers become empty text, which no reader takes for a number.
std::string blank_json_extensions(std::string_view text, bool non_finite) {
  std::string strict(text);
  std::size_t comma = std::string::npos;  // of a comma that follows a value, while nothing follows it
  char previous = ',';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (scan::is_space(c)) continue;
    if (c == '/' || c == '`' || (c & 0x80) != 0) {
      const std::size_t length = json_filler_length(text.substr(at));
      if (length == std::string_view::npos) break;
      strict.replace(at, length, length, ' ');
      if (length > 0) {
        at += length - 1;
        continue;
      }
    }
    if (const std::size_t length = non_finite ? non_finite_length(text.substr(at)) : 0) {
      strict.replace(at, length, fmt::format("{:<{}}", R"("")", length));
      at += length - 1;
    }
    if (c == '\0') strict[at] = '\1';  // the parser would take a zero for the end
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    }
    if ((c == '}' || c == ']') && comma != std::string::npos) strict[comma] = ' ';
    comma = c == ',' && !scan::contains(",:[{", {&previous, 1}) ? at : std::string::npos;
    previous = c;
  }
  return strict;
}

// An iterator that lets the builder see how far the parser has read, which nlohmann's SAX events do not tell.
struct JsonCursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  std::size_t* consumed;

  reference operator*() const { return *at; }
  bool operator==(const JsonCursor& other) const { return at == other.at; }
  JsonCursor& operator++() {
    ++at;
    ++*consumed;
    return *this;
  }
};

struct JsonAdvice {
  std::string problem;
  std::string remedy;
};

// What people mean by a token that JSON does not have.
std::optional<JsonAdvice> advise_on_token(std::string_view rest) {
  for (const std::string_view quote : {"“", "”", "„", "‘", "’", "«"}) {
    if (rest.starts_with(quote)) return {{"a curly quote, as word processors type them", "use straight quotes (\")"}};
  }
  if (rest[0] == '\'') return {{"a single quote", "use double quotes (\")"}};
  if (rest.starts_with("#!")) return {{"the start of a script", "make a scenario of it with rackcast init --from"}};
  if (rest[0] == '#') return {{"a comment that starts with #", "start it with //"}};
  if (rest.starts_with("/*")) return {{"this comment is never closed", "end it with */"}};
  for (const std::string_view word : {"True", "False", "None", "TRUE", "FALSE", "NULL"}) {
    if (rest.starts_with(word)) return {{"JSON does not have this word", "write true, false or null"}};
  }
  if (non_finite_length(rest) > 0) return {{"not a finite number", "write a number, or null"}};
  return std::nullopt;
}

// Builds the document from SAX events. An object's members are gathered first: ordered_json searches them all at each
// insertion and copies them whenever it grows, either of which is quadratic.
class JsonBuilder final : public nlohmann::json_sax<Json> {
 public:
  JsonBuilder(std::string_view text, const std::string& file, bool non_finite = false)
      : strict_(blank_json_extensions(text, non_finite)), file_(file), locate_(text) {}

  KeyPositions* positions = nullptr;
  std::string_view streamed_key;
  const std::function<void(const Json&)>* visit = nullptr;

  Json build() {
    if (scan::trim(strict_).empty()) throw InputError({file_, {}, {}, "it is empty", "write a JSON object: { ... }"});
    const char* begin = strict_.data();
    Json::sax_parse(JsonCursor{begin, &consumed_}, JsonCursor{begin + strict_.size(), &consumed_}, this);
    return std::move(document_);
  }

  bool null() override { return scalar(nullptr); }
  bool boolean(bool value) override { return scalar(value); }
  bool number_integer(number_integer_t value) override { return number(value); }
  bool number_unsigned(number_unsigned_t value) override { return number(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return number(value); }
  bool string(string_t& value) override { return scalar(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(true); }
  bool start_array(std::size_t /*size*/) override { return open(false); }

  bool key(string_t& name) override {
    const std::size_t start = begin_token();
    Level& level = levels_.back();
    level.slot = find_or_add_key(level, name);
    level.awaits_value = true;
    if (level.slot == level.values.size()) {
      level.values.emplace_back();
    } else if (visit == nullptr) {
      fail(start, {}, {"this key is given twice", "keep one of them"});
    }
    record_position(start);
    return true;
  }

  bool end_object() override {
    Level& level = levels_.back();
    Json object = Json::object();
    auto& members = object.get_ref<Json::object_t&>();
    members.reserve(level.keys.size());
    for (std::size_t i = 0; i < level.keys.size(); ++i) {
      members.emplace_back(std::move(level.keys[i]), std::move(level.values[i]));
    }
    return close(std::move(object));
  }

  bool end_array() override { return close(Json(std::move(levels_.back().values))); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    std::size_t at = skip_spaces(token_end_);
    const bool awaits_value = !levels_.empty() && levels_.back().awaits_value;
    const bool separated = at < strict_.size() && !levels_.empty() && strict_[at] == (awaits_value ? ':' : ',');
    if (separated) at = skip_spaces(at + 1);
    if (!levels_.empty() && strict_.find_first_of("}]\n", at) == std::string::npos) {
      const Level& level = levels_.back();
      fail(at, {},
           {fmt::format("the file ends before the {} at {} is closed", strict_[level.start], locate_(level.start)),
            fmt::format("add the missing {}, or copy the file again if it was cut short", level.object ? '}' : ']')});
    }
    const std::string_view rest = std::string_view(strict_).substr(std::min(at, strict_.size() - 1));
    const auto advice = advise_on_token(rest);
    fail(at, scan::excerpt(scan::trim(rest.substr(0, rest.find('\n'))), 40),
         advice ? *advice : advise_on_place(rest, separated, error.what()));
  }

 private:
  struct Level {
    bool object = false;
    bool streamed = false;
    bool awaits_value = false;
    std::size_t start = 0;
    std::size_t slot = 0;  // the member or element being read
    std::vector<std::string> keys;
    Json::array_t values;
    std::unordered_map<std::string, std::size_t> index;  // of `keys`, once they are many
  };

  JsonAdvice advise_on_place(std::string_view rest, bool separated, std::string_view error) const {
    const char c = rest[0];
    if (levels_.empty() && token_end_ > 0) {
      return {"text follows the end of the document", "remove it, or look for a bracket that closes too early"};
    }
    if (levels_.empty()) return {"this is not JSON", "write a JSON object: { ... }"};
    const Level& level = levels_.back();
    if (scan::contains(error, "number overflow")) return {"the number is too large", "write a smaller one"};
    if (c == '"' && scan::contains(error, "invalid string")) {
      if (scan::contains(error, "U+000A") || scan::contains(error, "missing closing quote")) {
        return {"the text has no closing quote on its line", "end it with a straight quote (\")"};
      }
      if (scan::contains(error, "ill-formed UTF-8")) return {"the text is not in UTF-8", "save the file as UTF-8"};
      return {"the text holds a tab or a lone backslash", R"(write \t for a tab, \\ for a backslash)"};
    }
    if (level.awaits_value && !separated) return {"a colon is missing after the key", "write \"key\": value"};
    if (c == ',' || c == '}' || c == ']') {
      if (level.awaits_value) return {"the key has no value", "give one, or remove the key"};
      if (c == ',') return {"a comma too many", "remove it"};
      return {fmt::format("this does not close the {} at {}", strict_[level.start], JsonLocator(locate_)(level.start)),
              fmt::format("close that with {} first", level.object ? '}' : ']')};
    }
    const bool follows_value = !separated && token_end_ > level.start + 1;
    const bool follows_number = scan::is_digit(strict_[token_end_ - 1]);
    if (follows_number && separated && level.object && scan::is_digit(c)) {
      return {"a comma inside a number", "write it without separators, and with a decimal point"};
    }
    if (follows_number && follows_value && !scan::contains("\"{[", {&c, 1})) {
      return {"a number runs on into this", "write a plain number, or put it in quotes with its unit: \"80 GiB\""};
    }
    if (follows_value && c == ':') return {"a key inside a list", "close the list with ] first, or use { } for it"};
    if (follows_value) return {"a comma is missing before this", "add one after the previous value"};
    if (level.object && !level.awaits_value) {
      return {"a key must come here", "write it in double quotes: \"key\": value"};
    }
    return {"this is not a JSON value", "put text in double quotes, and write numbers as 0.5 or 2e12"};
  }

  static std::size_t find_or_add_key(Level& level, const std::string& name) {
    std::size_t slot = 0;
    if (level.keys.size() < 32) {
      slot = static_cast<std::size_t>(std::ranges::find(level.keys, name) - level.keys.begin());
    } else {
      for (std::size_t i = level.index.size(); i < level.keys.size(); ++i) level.index.emplace(level.keys[i], i);
      slot = level.index.emplace(name, level.keys.size()).first->second;
    }
    if (slot == level.keys.size()) level.keys.push_back(name);
    return slot;
  }

  std::size_t skip_spaces(std::size_t at) const {
    while (at < strict_.size() && scan::is_space(strict_[at])) ++at;
    return at;
  }

  // Where the token that the parser has just read began.
  std::size_t begin_token() {
    const std::size_t start = strict_.find_first_not_of(" \t\r\n,:", token_end_);
    token_end_ = consumed_;
    return start;
  }

  std::size_t begin_value() {
    const std::size_t start = begin_token();
    if (!levels_.empty() && !levels_.back().object) record_position(start);
    return start;
  }

  std::string path() const {
    std::string dotted;
    for (const Level& level : levels_) {
      if ((level.object && !level.awaits_value) || dotted.size() > json_path_limit) break;
      if (&level != &levels_.front()) dotted += '.';
      dotted += level.object ? level.keys[level.slot].substr(0, json_path_limit + 1) : std::to_string(level.slot);
    }
    return dotted;
  }

  void record_position(std::size_t start) {
    if (positions == nullptr) return;
    if (std::string dotted = path(); dotted.size() <= json_path_limit) {
      positions->emplace(std::move(dotted), locate_(start));
    }
  }

  [[noreturn]] void fail(std::size_t offset, std::string value, const JsonAdvice& advice) {
    throw InputError({fmt::format("{}:{}", file_, locate_(offset)), scan::excerpt(path(), 100), std::move(value),
                      advice.problem, advice.remedy});
  }

  bool open(bool object) {
    const std::size_t start = begin_value();
    if (levels_.size() == json_depth_limit) {
      levels_.clear();  // a path this long would only hide the message
      fail(start, {}, {fmt::format("brackets nest deeper than {} levels", json_depth_limit), "flatten the document"});
    }
    const bool under_key = levels_.size() == 1 && levels_[0].object && levels_[0].keys[levels_[0].slot] == streamed_key;
    const bool streamed = visit != nullptr && !object && (levels_.empty() || under_key);
    levels_.push_back({.object = object, .streamed = streamed, .start = start});
    return true;
  }

  bool close(Json value) {
    begin_token();
    levels_.pop_back();
    return store(std::move(value));
  }

  bool scalar(Json value) {
    begin_value();
    return store(std::move(value));
  }

  bool number(Json value) {
    begin_value();
    // The parser reads one character past a number, unless the text ends there.
    if (token_end_ < strict_.size() || !scan::is_digit(strict_.back())) --token_end_;
    return store(std::move(value));
  }

  bool store(Json value) {
    if (levels_.empty()) {
      document_ = std::move(value);
    } else if (Level& level = levels_.back(); level.object) {
      level.values[level.slot] = std::move(value);
      level.awaits_value = false;
    } else {
      level.streamed ? (*visit)(value) : level.values.push_back(std::move(value));
      ++level.slot;
    }
    return true;
  }

  std::string strict_;
  const std::string& file_;
  JsonLocator locate_;
  std::size_t consumed_ = 0;
  std::size_t token_end_ = 0;  // just past the last token accepted
  std::vector<Level> levels_;
  Json document_;
};

}  // namespace

Json parse_json(std::string_view text, const std::string& file, KeyPositions* positions) {
  // Transformers writes NaN and Infinity into configs, in keys that say nothing of the model's shape.
  if (positions == nullptr && scan::contains(text, R"("model_type")")) {
    Json config = JsonBuilder(text, file, true).build();
    if (config.contains("model_type")) return config;
  }
  JsonBuilder builder(text, file);
  builder.positions = positions;
  return builder.build();
}

Json stream_json_list(std::string_view text, const std::string& file, std::string_view key,
                      const std::function<void(const Json&)>& visit) {
  JsonBuilder builder(text, file);
  builder.streamed_key = key;
  builder.visit = &visit;
  return builder.build();
}

}  // namespace rackcast
