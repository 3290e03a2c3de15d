#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/io/paths.hpp"
#include "scenarios/keys/key_notes.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/keys/merge.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/keys/scalar_reader.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/yaml.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr int longest_base_chain = 16;
constexpr std::size_t longest_key_list = 100'000;
constexpr Bytes largest_named_file = mebibytes(16);

// Where the files that keys name are looked for.
struct SearchPath {
  const FileStore* files = nullptr;
  std::vector<std::string> directories;
};

const Json* given_member(const Json& object, std::string_view name) {
  if (!object.is_object()) return nullptr;
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    if (key == name) return value.is_null() ? nullptr : &value;
  }
  return nullptr;
}

std::optional<std::string> find_named_file(const SearchPath& search, const std::string& name,
                                           std::string_view suffix = {}) {
  for (const std::string& directory : search.directories) {
    std::string path = join_path(directory, name);
    const std::string whole = path + std::string(suffix);
    const bool found = search.files->exists(whole) || (!suffix.empty() && search.files->exists(whole + ".gz"));
    if (!name.empty() && found) return path == "-" ? "./-" : path;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_missing_file(const std::string& key, const Json& name, const SearchPath& search) {
  const std::string& first = search.directories.front();
  if (!search.files->allows(join_path(first, name.get<std::string>()))) {
    refuse(key, quote_value(name), "it is outside the folder that Rackcast was given",
           "name a file inside that folder");
  }
  refuse(key, quote_value(name), "there is no such file",
         first.empty() ? "give its path from the working directory" : "give its path from " + first);
}

// Follows an object's names and bases down to its own keys.
struct NameResolver {
  std::string key;
  std::string_view section;
  Importer import;
  SearchPath search;
  std::string name{};  // of the outermost entry or file
  std::string file{};  // the outermost one

  Json resolve(const Json& value, int depth = 0) {
    if (depth > longest_base_chain) refuse(key, "", "its bases go round in a circle", "remove one of them");
    if (value.is_string()) return look_up(value, depth);
    if (!value.is_object()) {
      refuse(key, quote_value(value), "it must be a name, a file or an object", "put a name in quotes, or use { }");
    }
    const Json* base = given_member(value, "base");
    if (base == nullptr && !value.contains("base")) base = given_member(value, patched_text_key);
    if (base == nullptr) return value;
    Json merged = resolve(*base, depth + 1);
    Json overrides = value;
    overrides.erase("base");
    overrides.erase(std::string(patched_text_key));
    apply_patch(merged, overrides);
    return merged;
  }

  Json look_up(const Json& value, int depth) {
    const auto& text = value.get_ref<const std::string&>();
    if (const CatalogEntry* entry = find_in_catalog(section, text)) {
      if (name.empty()) name = entry->name;
      return resolve(*entry->keys, depth + 1);
    }
    const bool looks_like_file =
        scan::lower(text).ends_with(".json") || has_yaml_name(text) || scan::contains(text, "/");
    if (section == base_is_a_key && !looks_like_file) return Json::object({{"base", value}});
    if (const auto path = find_named_file(search, text)) return load(*path, depth);
    // A model's name on the Hub, "meta-llama/Llama-3.1-8B", looks like a path.
    const std::string last_part = text.substr(text.rfind('/') + 1);
    const Names known = catalog_names(section);
    if (known.empty() || (looks_like_file && find_in_catalog(section, last_part) == nullptr)) {
      refuse_missing_file(key, value, search);
    }
    refuse(key, quote_value(value), fmt::format("it is neither among the catalog's {} nor a file", section),
           suggest_name(last_part, known));
  }

  Json load(std::string path, int depth) {
    if (search.files->is_folder(path)) path = join_path(path, "config.json");
    const Json document = parse_json_or_yaml(search.files->read_text(path, largest_named_file), path);
    if (name.empty()) name = path_stem(path);
    if (file.empty()) file = path;
    search.directories.insert(search.directories.begin(), parent_path(path));
    Json keys;
    return import != nullptr && import(document, path, keys) ? keys : resolve(document, depth + 1);
  }
};

// The dotted path, below `notes`, of the shallowest key of that name.
std::string nested_key_path(const std::vector<KeyNote>& notes, const std::string& name) {
  std::string best;
  for (const KeyNote& note : notes) {
    if (note.name == name) return name;
    const std::string inner = note.form == KeyNote::object ? nested_key_path(note.inner, name) : "";
    if (!inner.empty() && (best.empty() || note.name.size() + 1 + inner.size() < best.size())) {
      best = fmt::format("{}.{}", note.name, inner);
    }
  }
  return best;
}

// Reads one object, or one item of a list or a map.
class KeyReader final : public Keys {
 public:
  KeyReader(const Json& value, std::string path, const SearchPath& search, std::string usual_name = {})
      : Keys(Mode::read), value_(value), path_(std::move(path)), search_(search), usual_name_(std::move(usual_name)) {}

  void read_object(const Declare& declare) {
    if (!value_.is_object()) refuse_non_object(declare);
    try {
      declare(*this);
    } catch (const InputError&) {
      // A misspelt key is the likelier cause of whatever else went wrong.
      refuse_unread_key(declare, false);
      throw;
    }
    refuse_unread_key(declare, true);
  }

  bool named(const Key& key, std::string_view section, const Declare& declare, Importer import) override {
    if (was_read(key.name)) return false;
    const Json* value = take(key);
    if (value == nullptr || section.empty()) {
      const Json nothing = Json::object();
      KeyReader(value != nullptr ? *value : nothing, path_of(key.name), search_).read_object(declare);
      return value != nullptr;
    }
    NameResolver resolver{path_of(key.name), section, import, search_};
    const Json resolved = resolver.resolve(*value);
    try {
      KeyReader(resolved, resolver.key, resolver.search, resolver.name).read_object(declare);
    } catch (const InputError& error) {
      throw error.in_file(value->is_string() ? resolver.file : "");
    }
    return true;
  }

  std::optional<NamedFile> file(const Key& key, std::string* keep, std::string_view suffix) override {
    const Json* value = peek(key.name);
    // An object patched onto a file's name adds to what the file holds.
    value = value == nullptr || value->is_string() ? take(key) : given_member(*value, patched_text_key);
    if (value == nullptr || !value->is_string()) return std::nullopt;
    const auto& name = value->get_ref<const std::string&>();
    const std::optional<std::string> path = find_named_file(search_, name, suffix);
    if (!path) refuse_missing_file(path_of(key.name), *value, search_);
    if (keep != nullptr) *keep = *path;
    return NamedFile{name, *path, search_.files};
  }

  Shape shape(const Key& key) override {
    const Json* value = peek(key.name);
    if (value == nullptr) return Shape::absent;
    if (value->is_structured()) return value->is_object() ? Shape::object : Shape::list;
    return value->is_string() ? Shape::text : Shape::scalar;
  }

  std::string written(const Key& key) override {
    return shape(key) == Shape::text ? peek(key.name)->get<std::string>() : "";
  }

  void ignored(const Key& key) override { take(key); }

  void when(bool holds, std::string_view condition, const Declare& declare) override {
    if (!holds) unmet_conditions_.emplace_back(condition);
    Keys::when(holds, condition, declare);
  }

  void reject(std::string_view name, const std::string& problem, const std::string& remedy) override {
    const Json* value = name.empty() ? &value_ : given_member(value_, name);
    refuse(path_of(name), value != nullptr && !value->is_object() ? quote_value(*value) : "", problem, remedy);
  }

 private:
  bool scalar(const Key& key, const ScalarType& type, Scalar& value) override {
    const Json* given = take(key);
    if (given == nullptr) {
      if (key.name != "name" || usual_name_.empty()) return false;
      value = {Scalar::present, 0, usual_name_};
      return true;
    }
    try {
      value = read_scalar(*given, type, key.word);
    } catch (const InputError& error) {
      refuse(path_of(key.name), quote_value(*given), error.fault().problem, error.fault().remedy);
    }
    return true;
  }

  bool items(const Key& key, std::size_t /*size*/, const std::function<void(std::size_t)>& resize,
             const std::function<void(Keys&, std::size_t)>& declare) override {
    const Json* list = take(key);
    if (list == nullptr) return false;
    const std::size_t size = list->is_array() ? list->size() : 1;
    if (size > longest_key_list) {
      refuse(path_of(key.name), "", fmt::format("it has {} items", size),
             fmt::format("give at most {}", longest_key_list));
    }
    resize(size);
    for (std::size_t index = 0; index < size; ++index) {
      KeyReader item(list->is_array() ? (*list)[index] : *list,
                     list->is_array() ? fmt::format("{}.{}", path_of(key.name), index) : path_of(key.name), search_);
      declare(item, index);
    }
    return true;
  }

  bool members(const Key& key, const std::vector<std::string>& /*names*/,
               const std::function<void(Keys&, const std::string&)>& declare) override {
    const Json* object = take(key);
    if (object == nullptr) return false;
    if (!object->is_object()) reject(key.name, "it must be an object", R"(write {"NAME": value})");
    for (const auto& [name, value] : object->get_ref<const Json::object_t&>()) {
      if (value.is_null() || name == patched_text_key) continue;
      KeyReader member(value, fmt::format("{}.{}", path_of(key.name), name), search_);
      declare(member, name);
    }
    return true;
  }

  std::string path_of(std::string_view name) const {
    return fmt::format("{}{}{}", path_, path_.empty() || name.empty() ? "" : ".", name);
  }

  bool was_read(std::string_view name) const { return std::ranges::find(read_, name) != read_.end(); }

  const Json* peek(std::string_view name) const {
    if (was_read(name)) return nullptr;
    return name.empty() ? &value_ : given_member(value_, name);
  }

  const Json* take(const Key& key) {
    const Json* value = peek(key.name);
    if (value != nullptr) {
      read_.emplace_back(key.name);
    } else if (key.usual == required && !was_read(key.name)) {
      refuse(path_of(key.name), "", "it is missing", fmt::format("add it ({})", key.meaning));
    }
    return value;
  }

  [[noreturn]] void refuse_non_object(const Declare& declare) const {
    const std::vector<KeyNote> notes = describe_keys(declare);
    const bool may_be_kind = value_.is_string() && std::ranges::count(notes, "kind", &KeyNote::name) > 0;
    refuse(path_, quote_value(value_), "it must be an object",
           may_be_kind ? fmt::format(R"(write {{"kind": {}}})", quote_value(value_)) : R"(write {"key": value})");
  }

  // With `finished`, a known key that nothing read is refused too.
  void refuse_unread_key(const Declare& declare, bool finished) const {
    std::vector<KeyNote> notes;
    for (const auto& [name, value] : value_.get_ref<const Json::object_t&>()) {
      if (value.is_null() || name == patched_text_key || was_read(name)) continue;
      if (notes.empty()) notes = describe_keys(declare);
      const std::string shown = value.is_structured() ? "" : quote_value(value);
      if (std::ranges::count(notes, name, &KeyNote::name) == 0) {
        refuse(path_of(scan::excerpt(name)), shown, std::string(unknown_key_problem), remedy_for_unknown(name, notes));
      }
      if (!finished) continue;
      const std::string conditions = conditions_of_key(notes, name);
      if (conditions.empty()) {
        refuse(path_of(name), shown, "it does not take such a value here", "see docs/scenario-reference.md");
      }
      refuse(path_of(name), shown, "it applies only with " + conditions, "remove it, or change that");
    }
  }

  std::string remedy_for_unknown(const std::string& name, std::vector<KeyNote> notes) const {
    std::erase_if(notes,
                  [&](const KeyNote& note) { return std::ranges::count(unmet_conditions_, note.condition) > 0; });
    Names known;
    for (const KeyNote& note : notes) {
      if (std::ranges::find(known, note.name) == known.end()) known.emplace_back(note.name);
    }
    const std::string nested = nested_key_path(notes, name);
    if (nested.empty()) return suggest_name(name, known);
    const std::string_view nearest = nearest_name(name, known);
    return fmt::format("move it to {}{}", path_of(nested),
                       nearest.empty() ? "" : fmt::format(", or use \"{}\"", nearest));
  }

  const Json& value_;
  std::string path_;
  const SearchPath& search_;
  std::string usual_name_;  // of the catalog entry or file that this object came from
  std::vector<std::string> read_;
  std::vector<std::string> unmet_conditions_;
};

}  // namespace

void read_keys(const Json& document, const std::string& path, const std::string& directory,
               const Keys::Declare& declare, const FileStore& files) {
  const SearchPath search{&files, {directory, ""}};
  try {
    KeyReader(document, path, search).read_object(declare);
  } catch (const InputError& error) {
    // One brace closed too late puts "cost" inside "cluster".
    Fault fault = error.fault();
    if (fault.problem != unknown_key_problem || !fault.file.empty()) throw;
    const std::string name = fault.key.substr(fault.key.rfind('.') + 1);
    if (std::ranges::count(describe_keys(declare), name, &KeyNote::name) == 0) throw;
    fault.remedy = "move it to " + (path.empty() ? "the top level" : path);
    throw InputError(std::move(fault));
  }
}

}  // namespace rackcast
