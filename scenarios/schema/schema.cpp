#include "scenarios/schema/schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/keys/key_notes.hpp"

namespace rackcast {
namespace {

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
  for (const std::string_view name : catalog_names(note.section)) schema["examples"].push_back(name);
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

}  // namespace rackcast
