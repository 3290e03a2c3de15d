#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "scenarios/io/file_store.hpp"
#include "scenarios/keys/json.hpp"
#include "scenarios/keys/units.hpp"
#include "sim/quantity.hpp"

// Each key of a scenario is declared once, in a function like this one. The reader, the writer of the resolved
// scenario, the JSON Schema and the reference page are three visitors that call it.
//
//   void declare(Keys& keys, Disk& disk) {
//     keys.quantity({"read_rate", "Sequential reads", required}, disk.read_rate);
//     keys.assume(disk.write_rate, disk.read_rate / 2);
//     keys.quantity({"write_rate", "Sequential writes", "half of read_rate"}, disk.write_rate);
//     keys.count({"drives", "Drives in the array"}, disk.drives, {1, 64});
//   }
//
// A key's default is what its field holds when it is declared. Each call returns whether the user gave the key; null
// counts as not given. A key may be declared twice, in different shapes: the first to read it wins.

namespace rackcast {

inline constexpr std::string_view required = "required";

struct Key {
  std::string_view name;     // empty for the item itself, inside `list` and `map`
  std::string_view meaning;  // a phrase for the reference page, without a full stop
  std::string_view usual{};  // `required`, or the default in words where it is not the field's first value
  std::string_view word{};   // a word that may stand for the value, such as "auto": see `Keys::or_word`
};

// In SI base units, both ends included. A field outside its range means "not stated", and is not written.
struct Range {
  double low = 0;
  double high = 0;
};

inline constexpr Range any_count{1, 1e9};
inline constexpr Range positive{1e-12, 1e30};
inline constexpr Range not_negative{0, 1e30};
inline constexpr Range zero_to_one{0, 1};

// In place of a catalog section, for an object that declares `base` itself: a name stands for {"base": NAME}.
inline constexpr std::string_view base_is_a_key = "base";

using Names = std::vector<std::string_view>;

enum class Shape { absent, scalar, text, list, object };

// What a scalar key holds, whatever the type of its field.
struct ScalarType {
  enum Kind { count, number, flag, choice, text };
  Kind kind = number;
  Unit unit = Unit::plain;
  Range range{};
  const Names* names = nullptr;
};

struct Scalar {
  enum State { absent, present, word };
  State state = present;
  double number = 0;  // also a flag, and the index of a choice
  std::string text{};
};

// A file that a scenario names.
struct NamedFile {
  std::string written;  // as the user wrote it
  std::string path;     // in `store`
  const FileStore* store = nullptr;

  std::string text(Bytes limit) const { return store->read_text(path, limit); }
};

// Turns a file in another format into the keys of a `named` object; returns false where the file is not its kind.
using Importer = bool (*)(const Json& document, const std::string& path, Json& keys);

class Keys {
 public:
  using Declare = std::function<void(Keys&)>;
  enum class Mode { read, write, describe };

  explicit Keys(Mode mode) : mode_(mode) {}
  Keys(const Keys&) = delete;
  Keys& operator=(const Keys&) = delete;
  virtual ~Keys() = default;

  bool reading() const { return mode_ == Mode::read; }
  bool writing() const { return mode_ == Mode::write; }
  bool describing() const { return mode_ == Mode::describe; }

  // Sets a default that depends on keys declared earlier.
  template <class Field, class Value>
  void assume(Field& field, const Value& value) const {
    if (reading()) field = value;
  }

  // Scalars. Each field may also be a std::optional, which stays empty unless the key is given.
  template <class Field>
  bool count(const Key& key, Field& field, Range range = any_count) {
    return visit(key, {ScalarType::count, Unit::plain, range}, field);
  }
  template <class Field>
  bool number(const Key& key, Field& field, Range range = not_negative, Unit unit = Unit::plain) {
    return visit(key, {ScalarType::number, unit, range}, field);
  }
  template <class Field>
  bool quantity(const Key& key, Field& field, Range range = positive) {
    return visit(key, {ScalarType::number, unit_of(field), range}, field);
  }
  template <class Field>
  bool flag(const Key& key, Field& field) {
    return visit(key, {ScalarType::flag}, field);
  }
  // `names` are in the order of the enum. A std::string field holds the name itself.
  template <class Field>
  bool choice(const Key& key, Field& field, const Names& names) {
    return visit(key, {ScalarType::choice, Unit::plain, {}, &names}, field);
  }
  template <class Field>
  bool text(const Key& key, Field& field) {
    return visit(key, {ScalarType::text}, field);
  }
  // For a key with a `word`. An optional field needs nothing more: the word leaves it empty, and empty is written as
  // the word. For any other field, call this just before, with the flag that says whether the word stands.
  Keys& or_word(bool& stands) {
    word_stands_ = &stands;
    return *this;
  }

  // A nested object. `declare` runs even where the key is absent, so that defaults are filled in.
  bool object(const Key& key, const Declare& declare) { return named(key, {}, declare); }
  // The same, but `declare` does not run where the key is absent or "auto".
  void object_or_auto(const Key& key, const Declare& declare);
  // An object that may also be a name in catalog/SECTION.json, a JSON file, or {"base": NAME OR FILE, ...}.
  virtual bool named(const Key& key, std::string_view section, const Declare& declare, Importer import = nullptr) = 0;

  // An object that exists only where it is given. `declare(keys, value)`.
  template <class T, class DeclareValue>
  bool optional(const Key& key, std::optional<T>& field, DeclareValue declare, std::string_view section = {}) {
    if (describing() || shape(key) != Shape::absent) field.emplace();
    return field && named(key, section, [&](Keys& keys) { declare(keys, *field); });
  }
  // `declare(keys, item)` declares one key, with an empty name: a scalar, or an `object`. One value is a list of one.
  template <class T, class DeclareItem>
  bool list(const Key& key, std::vector<T>& field, DeclareItem declare) {
    return items(
        key, field.size(), [&](std::size_t size) { field.assign(size, T{}); },
        [&](Keys& keys, std::size_t index) { declare(keys, field[index]); });
  }
  // An object whose names are the user's; `declare` is as for `list`. What is read is added to what `field` holds.
  template <class T, class Less, class DeclareItem>
  bool map(const Key& key, std::map<std::string, T, Less>& field, DeclareItem declare) {
    std::vector<std::string> names;
    names.reserve(field.size());
    for (const auto& entry : field) names.push_back(entry.first);
    return members(key, names, [&](Keys& keys, const std::string& name) { declare(keys, field[name]); });
  }

  // The same where their order counts. Each item has a `name`, and what is read replaces what `field` holds.
  template <class T, class DeclareItem>
  bool ordered_map(const Key& key, std::vector<T>& field, DeclareItem declare) {
    std::vector<std::string> names;
    names.reserve(field.size());
    for (const T& item : field) names.push_back(item.name);
    if (!writing()) field.clear();
    std::size_t next = 0;
    return members(key, names, [&](Keys& keys, const std::string& name) {
      if (!writing()) field.emplace_back().name = name;
      declare(keys, field[next++]);
    });
  }

  // A path, looked for beside the scenario and then in the working directory. Only the reader returns one: declare
  // what the file holds as a second shape of the key, so that the resolved scenario needs no file. Where that cannot
  // be, pass `keep`, which is written as an absolute path. `suffix` completes a prefix to a file that must exist.
  virtual std::optional<NamedFile> file(const Key& key, std::string* keep = nullptr, std::string_view suffix = {}) = 0;

  // What the user wrote for the key; `absent` unless reading.
  virtual Shape shape(const Key& /*key*/) { return Shape::absent; }
  // The text that the user wrote for the key; empty for any other shape, and unless reading.
  virtual std::string written(const Key& /*key*/) { return {}; }
  // A key that may hold anything, and that nothing reads or writes.
  virtual void ignored(const Key& /*key*/) {}
  // Whether to declare another shape of a key: one that is read and described, but never written.
  bool may_be(const Key& key, Shape wanted) { return describing() || shape(key) == wanted; }
  // Keys that apply only where `holds`; `condition` heads them on the reference page: "kind: rented".
  virtual void when(bool holds, std::string_view /*condition*/, const Declare& declare) {
    if (holds) declare(*this);
  }
  // Refuses the user's value for a key of this object. Does nothing unless reading.
  virtual void reject(std::string_view /*name*/, const std::string& /*problem*/, const std::string& /*remedy*/) {}

 protected:
  virtual bool scalar(const Key& key, const ScalarType& type, Scalar& value) = 0;
  virtual bool items(const Key& key, std::size_t size, const std::function<void(std::size_t)>& resize,
                     const std::function<void(Keys&, std::size_t)>& declare) = 0;
  virtual bool members(const Key& key, const std::vector<std::string>& names,
                       const std::function<void(Keys&, const std::string&)>& declare) = 0;

 private:
  static Unit unit_of(Seconds /*field*/) { return Unit::seconds; }
  static Unit unit_of(Bytes /*field*/) { return Unit::bytes; }
  static Unit unit_of(DataRate /*field*/) { return Unit::data_rate; }
  static Unit unit_of(Flops /*field*/) { return Unit::flops; }
  static Unit unit_of(FlopRate /*field*/) { return Unit::flop_rate; }
  static Unit unit_of(Watts /*field*/) { return Unit::watts; }
  template <class T>
  static Unit unit_of(const std::optional<T>& /*field*/) {
    return unit_of(T{});
  }

  template <class T>
  static Scalar load(const T& field) {
    if constexpr (std::is_same_v<T, std::string>) {
      return {field.empty() ? Scalar::absent : Scalar::present, 0, field};
    } else if constexpr (std::is_class_v<T>) {
      return {Scalar::present, field.value};
    } else if constexpr (std::is_enum_v<T>) {
      return {Scalar::present, static_cast<double>(static_cast<int>(field))};
    } else {
      return {Scalar::present, static_cast<double>(field)};
    }
  }
  template <class T>
  static Scalar load(const std::optional<T>& field) {
    return field ? load(*field) : Scalar{Scalar::absent};
  }
  template <class T>
  static void store(const Scalar& value, T& field) {
    if (value.state != Scalar::present) return;
    if constexpr (std::is_same_v<T, std::string>) {
      field = value.text;
    } else if constexpr (std::is_class_v<T>) {
      field.value = value.number;
    } else if constexpr (std::is_enum_v<T>) {
      field = static_cast<T>(static_cast<int>(value.number));
    } else {
      field = static_cast<T>(value.number);
    }
  }
  template <class T>
  static void store(const Scalar& value, std::optional<T>& field) {
    field.reset();
    if (value.state == Scalar::present) store(value, field.emplace());
  }

  template <class Field>
  bool visit(const Key& key, const ScalarType& type, Field& field) {
    Scalar value = load(field);
    const bool given = visit_scalar(key, type, value);
    if (given) store(value, field);
    return given;
  }
  bool visit_scalar(const Key& key, const ScalarType& type, Scalar& value);

  Mode mode_;
  bool* word_stands_ = nullptr;
};

// The `problem` of the InputError for a key that nothing declares.
inline constexpr std::string_view unknown_key_problem = "there is no such key";

// Reads `document` by a declaration. `path` prefixes the keys in messages; files are looked for in `directory`
// of `files`.
void read_keys(const Json& document, const std::string& path, const std::string& directory,
               const Keys::Declare& declare, const FileStore& files = *no_files());

// Every key with its value: what `read_keys` reads back to the same fields.
Json write_keys(const Keys::Declare& declare, const FileStore& files = *no_files());

}  // namespace rackcast
