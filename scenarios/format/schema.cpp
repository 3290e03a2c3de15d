#include "scenarios/format/schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/format/key_notes.hpp"
#include "scenarios/format/names.hpp"
#include "scenarios/format/scenario.hpp"

namespace rackcast {
namespace {

std::vector<KeyNote> scenario_notes() {
  Scenario scenario;
  return describe_keys([&](Keys& keys) { declare_scenario(keys, scenario); });
}

Json schema_of_type(const char* type) {
  Json schema;
  schema["type"] = type;
  return schema;
}

Json shape_schema(const KeyNote& note);

void add_shapes(Json& shapes, const KeyNote& note) {
  Json more = shape_schema(note);
  for (Json& shape : more) {
    if (std::ranges::find(shapes, shape) == shapes.end()) shapes.push_back(std::move(shape));
  }
}

// No key is required, since a base or the file that a variant patches may give it; null takes a key away.
Json key_schema(const std::vector<KeyNote>& notes, const std::string& name) {
  Json schema = Json::object();
  Json shapes = Json::array();
  for (const KeyNote& note : notes) {
    if (note.name != name) continue;
    if (!schema.contains("description")) {
      const bool has_default = !note.usual.empty() && !note.usual.starts_with(required);
      schema["description"] = fmt::format("{}.{}", note.meaning, has_default ? " Default: " + note.usual + "." : "");
    }
    add_shapes(shapes, note);
  }
  shapes.push_back(schema_of_type("null"));
  schema["anyOf"] = std::move(shapes);
  return schema;
}

Json object_schema(const std::vector<KeyNote>& notes) {
  Json properties = Json::object();
  for (const KeyNote& note : notes) {
    if (!properties.contains(note.name)) properties[note.name] = key_schema(notes, note.name);
  }
  Json schema = schema_of_type("object");
  schema["properties"] = std::move(properties);
  schema["additionalProperties"] = false;
  return schema;
}

Json name_schema(const KeyNote& note) {
  Json schema = schema_of_type("string");
  for (const CatalogEntry& entry : catalog_section(note.section)) schema["examples"].push_back(entry.name);
  for (const KeyNote& inner : note.inner) {
    if (inner.name == "base") schema["examples"] = inner.choices;
  }
  return schema;
}

Json scalar_schema(const KeyNote& note) {
  Json shapes = Json::array();
  if (note.kind == ScalarType::choice) {
    shapes[0]["enum"] = note.choices;
  } else if (note.kind == ScalarType::flag) {
    shapes.push_back(schema_of_type("boolean"));
  } else {
    if (note.kind != ScalarType::text && note.unit != Unit::data_rate && note.unit != Unit::flop_rate) {
      shapes.push_back(schema_of_type(note.kind == ScalarType::count ? "integer" : "number"));
      shapes[0]["minimum"] = note.range.low;
      shapes[0]["maximum"] = note.range.high;
    }
    shapes.push_back(schema_of_type("string"));
    if (note.kind != ScalarType::text) shapes.back()["pattern"] = R"(^\s*[$+]?[0-9.])";
  }
  if (!note.word.empty()) shapes[shapes.size()]["const"] = note.word;
  return shapes;
}

// The alternatives that one declaration allows.
Json shape_schema(const KeyNote& note) {
  Json shapes = Json::array();
  switch (note.form) {
    case KeyNote::scalar:
      return scalar_schema(note);
    case KeyNote::object:
      shapes.push_back(object_schema(note.inner));
      if (note.section.empty()) break;
      shapes.push_back(name_schema(note));
      if (note.section != base_is_a_key) shapes[0]["properties"]["base"] = name_schema(note);
      break;
    case KeyNote::list:
      shapes.push_back(schema_of_type("array"));
      shapes[0]["items"] = key_schema(note.inner, "");
      if (note.inner.front().form == KeyNote::scalar) add_shapes(shapes, note.inner.front());
      break;
    case KeyNote::map:
      shapes.push_back(schema_of_type("object"));
      shapes[0]["additionalProperties"] = key_schema(note.inner, "");
      break;
    case KeyNote::file:
      shapes.push_back(schema_of_type("string"));
      break;
    case KeyNote::anything:
      shapes.push_back(Json::object());
      break;
  }
  return shapes;
}

std::vector<std::string> value_words(const KeyNote& note) {
  constexpr auto units = std::to_array<std::string_view>(
      {"number", "ratio", "time", "size", "data rate", "FLOP count", "FLOP rate", "power"});
  std::vector<std::string> words;
  if (note.form == KeyNote::object) {
    if (note.section.empty()) return {"object"};
    if (note.section != base_is_a_key && catalog_section(note.section).empty()) return {"file", "object"};
    return {"name", "file", "object"};
  }
  if (note.form == KeyNote::list) return {fmt::format("list (each: {})", join_words(value_words(note.inner[0]), "or"))};
  if (note.form == KeyNote::map) return {fmt::format("map (each: {})", join_words(value_words(note.inner[0]), "or"))};
  if (note.form != KeyNote::scalar)
    return {note.form == KeyNote::file ? "file" : note.name == "variants" || note.name == "sweep" ? "map" : "anything"};
  words.reserve(note.choices.size());
  for (const std::string& choice : note.choices) words.push_back("`" + choice + "`");
  if (note.kind == ScalarType::flag) words = {"`true`", "`false`"};
  if (note.kind == ScalarType::text) words = {"text"};
  if (note.kind == ScalarType::count || note.kind == ScalarType::number) {
    // The limits of a quantity are there to catch slips, and would only clutter the page.
    const bool any = note.range.low == any_count.low && note.range.high == any_count.high;
    const std::string range = any ? ""
                              : note.unit == Unit::plain || note.unit == Unit::ratio
                                  ? range_words(note.range, note.unit)
                                  : "";
    words = {fmt::format("{}{}{}",
                         note.kind == ScalarType::count ? "count" : units.at(static_cast<std::size_t>(note.unit)),
                         range.empty() ? "" : " ", range)};
  }
  if (!note.word.empty()) words.push_back("`" + note.word + "`");
  return words;
}

class ReferencePage {
 public:
  // Each `kind` of a workload has a table of its own; other conditions are noted in the row.
  void add_object(const std::string& path, const std::vector<KeyNote>& notes) {
    std::vector<std::string> groups;
    for (const KeyNote& note : notes) {
      if (std::ranges::count(groups, group_of(path, note)) == 0) groups.push_back(group_of(path, note));
    }
    for (const std::string& group : groups) {
      std::vector<KeyNote> members;
      std::ranges::copy_if(notes, std::back_inserter(members),
                           [&](const KeyNote& note) { return group_of(path, note) == group; });
      add_table(path, group, members);
      for (const KeyNote& note : members) {
        const bool holds_objects = note.form != KeyNote::object && !note.inner.empty();
        const KeyNote& object = holds_objects ? note.inner.front() : note;
        if (object.form != KeyNote::object) continue;
        add_object(fmt::format("{}{}{}{}", path, path.empty() ? "" : ".", note.name, holds_objects ? "[]" : ""),
                   object.inner);
      }
    }
  }

  const std::string& text() const { return text_; }

 private:
  static std::string group_of(const std::string& path, const KeyNote& note) {
    return path == "workload" ? note.condition : "";
  }

  void add_table(const std::string& path, const std::string& group, const std::vector<KeyNote>& notes) {
    if (!group.empty()) kind_ = group;
    std::string rows;
    for (const KeyNote& first : notes) {
      if (&*std::ranges::find(notes, first.name, &KeyNote::name) != &first) continue;
      std::vector<std::string> values;
      for (const KeyNote& note : notes) {
        if (note.name != first.name) continue;
        for (std::string& word : value_words(note)) values.push_back(std::move(word));
      }
      rows += fmt::format("| `{}` | {} | {} | {}{} |\n", first.name, join_words(values, "or"), first.usual,
                          first.meaning, first.condition == group ? "" : " (with " + first.condition + ")");
    }
    // Kinds of workload share objects such as the model.
    if (std::ranges::count(tables_, path + rows) > 0) return;
    tables_.push_back(path + rows);
    const std::string title = path.empty() ? "The top level" : "`" + path + "`";
    const bool of_kind = path.starts_with("workload") && !kind_.empty() && !path.starts_with("workload.model");
    text_ +=
        fmt::format("\n{} {}{}\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n{}",
                    path.find('.') == std::string::npos ? "##" : "###", title, of_kind ? " (" + kind_ + ")" : "", rows);
  }

  std::string text_;
  std::string kind_;
  std::vector<std::string> tables_;
};

}  // namespace

std::string scenario_schema() {
  Json schema;
  schema["$schema"] = "http://json-schema.org/draft-07/schema#";
  schema["title"] = "Rackcast scenario";
  schema.update(object_schema(scenario_notes()));
  Json variants = schema_of_type("object");
  variants["additionalProperties"]["$ref"] = "#";
  schema["properties"]["variants"]["anyOf"][0] = std::move(variants);
  Json sweep = schema_of_type("object");
  sweep["additionalProperties"]["type"] = Json::array({"array", "object"});
  schema["properties"]["sweep"]["anyOf"][0] = std::move(sweep);
  return schema.dump(2) + "\n";
}

std::string scenario_reference() {
  ReferencePage page;
  page.add_object("", scenario_notes());
  return "# Scenario reference\n\n"
         "Every key of a scenario file. [Scenarios](scenarios.md) explains units, names, variants and limits. This "
         "page "
         "is\ngenerated from the keys' declarations: after changing one, run\n"
         "`RACKCAST_UPDATE_DOCS=1 build/test_scenarios -tc='*reference page*'`.\n" +
         page.text();
}

}  // namespace rackcast
