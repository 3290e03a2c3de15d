// The two visitors that need no input: the writer and the describer. The reader is in key_reader.cpp.
#include "scenarios/keys/keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "scenarios/keys/key_notes.hpp"
#include "scenarios/keys/names.hpp"

namespace rackcast {
namespace {

// Null for a value that is not stated.
Json scalar_json(const Key& key, const ScalarType& type, const Scalar& value) {
  if (value.state != Scalar::present) return key.word.empty() ? Json() : Json(key.word);
  if (type.kind == ScalarType::flag) return value.number != 0;
  if (type.kind == ScalarType::text || !value.text.empty()) return value.text;
  if (type.kind == ScalarType::choice) {
    const auto index = static_cast<std::size_t>(value.number);
    return index < type.names->size() ? Json((*type.names)[index]) : Json();
  }
  if (value.number < type.range.low || value.number > type.range.high) return {};
  if (type.unit != Unit::plain && type.unit != Unit::ratio) return exact_quantity(value.number, type.unit);
  const bool whole = value.number == std::floor(value.number) && std::abs(value.number) <= 0x1p53;
  return whole ? Json(static_cast<std::int64_t>(value.number)) : Json(value.number);
}

class KeyWriter final : public Keys {
 public:
  KeyWriter(Json& target, const FileStore& files) : Keys(Mode::write), target_(target), files_(files) {}

  bool named(const Key& key, std::string_view /*section*/, const Declare& declare, Importer /*import*/) override {
    return put(key, write_keys(declare, files_));
  }

  std::optional<NamedFile> file(const Key& key, std::string* keep, std::string_view /*suffix*/) override {
    if (keep != nullptr && !keep->empty()) put(key, files_.absolute(*keep));
    return std::nullopt;
  }

 private:
  bool scalar(const Key& key, const ScalarType& type, Scalar& value) override {
    return put(key, scalar_json(key, type, value));
  }

  bool items(const Key& key, std::size_t size, const std::function<void(std::size_t)>& /*resize*/,
             const std::function<void(Keys&, std::size_t)>& declare) override {
    Json list = Json::array();
    for (std::size_t index = 0; index < size; ++index) {
      KeyWriter item(list[index], files_);
      declare(item, index);
    }
    return put(key, std::move(list));
  }

  bool members(const Key& key, const std::vector<std::string>& names,
               const std::function<void(Keys&, const std::string&)>& declare) override {
    Json object = Json::object();
    for (const std::string& name : names) {
      KeyWriter member(object[name], files_);
      declare(member, name);
    }
    return put(key, std::move(object));
  }

  // Returns false, as every visitor but the reader does: the user gave nothing.
  bool put(const Key& key, Json value) {
    if (value.is_null()) return false;
    Json& place = key.name.empty() ? target_ : target_[std::string(key.name)];
    if (place.is_null()) place = std::move(value);
    return false;
  }

  Json& target_;
  const FileStore& files_;
};

class KeyDescriber final : public Keys {
 public:
  explicit KeyDescriber(std::vector<KeyNote>& notes) : Keys(Mode::describe), notes_(notes) {}

  bool named(const Key& key, std::string_view section, const Declare& declare, Importer /*import*/) override {
    KeyNote& note = add(key, KeyNote::object);
    note.section = section;
    note.inner = describe_keys(declare);
    return false;
  }

  std::optional<NamedFile> file(const Key& key, std::string* /*keep*/, std::string_view /*suffix*/) override {
    add(key, KeyNote::file);
    return std::nullopt;
  }

  void ignored(const Key& key) override { add(key, KeyNote::anything); }

  void when(bool /*holds*/, std::string_view condition, const Declare& declare) override {
    const std::string outer = std::exchange(condition_, std::string(condition));
    declare(*this);
    condition_ = outer;
  }

 private:
  bool scalar(const Key& key, const ScalarType& type, Scalar& value) override {
    KeyNote& note = add(key, KeyNote::scalar);
    note.kind = type.kind;
    note.unit = type.unit;
    note.range = type.range;
    if (type.names != nullptr) note.choices.assign(type.names->begin(), type.names->end());
    const Json usual = scalar_json(key, type, value);
    if (note.usual.empty() && !usual.is_null()) {
      note.usual = fmt::format("`{}`", usual.is_string() ? usual.get<std::string>() : usual.dump());
    }
    return false;
  }

  bool items(const Key& key, std::size_t /*size*/, const std::function<void(std::size_t)>& resize,
             const std::function<void(Keys&, std::size_t)>& declare) override {
    resize(1);
    add(key, KeyNote::list).inner = describe_keys([&](Keys& keys) { declare(keys, 0); });
    return false;
  }

  bool members(const Key& key, const std::vector<std::string>& /*names*/,
               const std::function<void(Keys&, const std::string&)>& declare) override {
    add(key, KeyNote::map).inner = describe_keys([&](Keys& keys) { declare(keys, "NAME"); });
    return false;
  }

  KeyNote& add(const Key& key, KeyNote::Form form) {
    return notes_.emplace_back(KeyNote{std::string(key.name), std::string(key.meaning), std::string(key.usual),
                                       std::string(key.word), condition_, form});
  }

  std::vector<KeyNote>& notes_;
  std::string condition_;
};

}  // namespace

bool Keys::visit_scalar(const Key& key, const ScalarType& type, Scalar& value) {
  bool* word_stands = std::exchange(word_stands_, nullptr);
  if (word_stands != nullptr && *word_stands) value.state = Scalar::word;
  const bool given = scalar(key, type, value);
  if (word_stands != nullptr && given) *word_stands = value.state == Scalar::word;
  return given;
}

void Keys::object_or_auto(const Key& key, const Declare& declare) {
  std::string word;
  if (may_be(key, Shape::text)) choice(key, word, {"auto"});
  if (!reading() || shape(key) != Shape::absent) object(key, declare);
}

Json write_keys(const Keys::Declare& declare, const FileStore& files) {
  Json object = Json::object();
  KeyWriter writer(object, files);
  declare(writer);
  return object;
}

std::vector<KeyNote> describe_keys(const Keys::Declare& declare) {
  std::vector<KeyNote> notes;
  KeyDescriber describer(notes);
  declare(describer);
  return notes;
}

std::string conditions_of_key(const std::vector<KeyNote>& notes, const std::string& name) {
  std::vector<std::string> conditions;
  for (const KeyNote& note : notes) {
    if (note.name == name && std::ranges::count(conditions, note.condition) == 0) conditions.push_back(note.condition);
  }
  return join_words(conditions, "or");
}

std::string range_words(Range range, Unit unit) {
  const auto end = [&](double value) { return value == 0 ? "0" : exact_quantity(value, unit); };
  const bool above_zero = range.low > 0 && range.low <= positive.low;
  if (range.high >= positive.high) {
    if (range.low <= -positive.high) return "";
    return above_zero ? "above 0" : fmt::format("at least {}", end(range.low));
  }
  return above_zero ? fmt::format("above 0 and at most {}", end(range.high))
                    : fmt::format("from {} to {}", end(range.low), end(range.high));
}

}  // namespace rackcast
