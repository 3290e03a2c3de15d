#include "tools/serve/page_setup.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "library/commands/reference.hpp"
#include "scenarios/keys/key_notes.hpp"
#include "scenarios/keys/text.hpp"
#include "tools/report/render.hpp"

namespace rackcast::serve {
namespace {

constexpr std::size_t most_variants_resolved = 64;

// Adds the names of the catalog's sections that the notes use to `catalog`.
Json notes_json(const std::vector<KeyNote>& notes, Json& catalog) {
  // In the order of KeyNote::Form, ScalarType::Kind and Unit.
  constexpr auto forms = std::to_array({"scalar", "object", "list", "map", "file", "anything"});
  constexpr auto kinds = std::to_array({"count", "number", "flag", "choice", "text"});
  constexpr auto units = std::to_array({"", "2:1", "30 s", "8 GB", "400 Gb/s", "2 TFLOP", "900 TFLOP/s", "700 W"});
  Json list = Json::array();
  for (const KeyNote& note : notes) {
    list.push_back({{"name", note.name},
                    {"meaning", note.meaning},
                    {"usual", note.usual},
                    {"word", note.word},
                    {"condition", note.condition},
                    {"form", forms.at(note.form)},
                    {"kind", kinds.at(note.kind)},
                    {"sample", units.at(static_cast<std::size_t>(note.unit))},
                    {"choices", note.choices},
                    {"section", note.section},
                    {"inner", notes_json(note.inner, catalog)}});
    if (note.section.empty() || catalog.contains(note.section)) continue;
    Json& entries = catalog[note.section] = Json::array();
    for (const CatalogEntry& entry : catalog_section(note.section)) {
      entries.push_back({{"name", entry.name}, {"description", entry.description}});
    }
  }
  return list;
}

// The first paragraph of the comment that heads a file, without its calls of the program.
std::string heading_comment(std::string_view text) {
  std::string words;
  while (text.starts_with("//")) {
    const std::string_view line = scan::trim(scan::take_until(text, '\n').substr(2));
    if (line.empty() || line.starts_with("rackcast ")) break;
    words += (words.empty() ? "" : " ") + std::string(line);
  }
  return words;
}

}  // namespace

Json setup_json(const Site& site) {
  Json catalog = Json::object();
  Json setup{{"keys", notes_json(scenario_notes(), catalog)}, {"shapes", chart_shapes()}, {"opened", nullptr}};
  setup["catalog"] = std::move(catalog);
  for (const command::Example& example : command::all_examples()) {
    setup["examples"].push_back(study_json(example.text, example.name + ".json"));
  }
  if (!site.opened_path.empty()) setup["opened"] = study_json(site.opened_text, site.opened_path);
  return setup;
}

Json study_json(std::string_view text, const std::string& path) {
  const ScenarioFile file = ScenarioFile::parse(text, path, {.files = no_files()});
  Json base = parse_json(text, path);
  if (base.contains("scenario") && base.contains("warnings")) base = Json(base["scenario"]);  // a saved result
  // A list, because JavaScript reorders an object's keys where they are numbers.
  Json candidates = Json::array();
  if (file.has_variants()) {
    for (const std::string& name : file.variant_names()) {
      candidates.push_back({{"name", name}, {"patch", base["variants"][name]}});
    }
  }
  base.erase("variants");
  base["name"] = file.name();
  return {{"path", path}, {"about", heading_comment(text)}, {"base", base}, {"candidates", candidates}};
}

Json resolved_json(const ScenarioFile& file) {
  Json list = Json::array();
  for (std::size_t index = 0; index < std::min(file.variant_names().size(), most_variants_resolved); ++index) {
    try {
      list.push_back(scenario_json(file.variant(index)));
    } catch (const InputError&) {
      list.push_back(nullptr);  // the command says why, if it needs this one
    }
  }
  return list;
}

}  // namespace rackcast::serve
