#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/keys/key_notes.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/schema/schema.hpp"

namespace rackcast {
namespace {

// "count from 1 to 64", "data rate".
std::string number_words(const KeyNote& note) {
  constexpr auto units = std::to_array<std::string_view>(
      {"number", "ratio", "time", "size", "data rate", "FLOP count", "FLOP rate", "power"});
  std::string what(note.kind == ScalarType::count ? "count" : units.at(static_cast<std::size_t>(note.unit)));
  // The limits of a quantity are there to catch slips, and would only clutter the page.
  if (note.unit != Unit::plain && note.unit != Unit::ratio) return what;
  const bool any = note.range.low == any_count.low && note.range.high == any_count.high;
  const std::string range = any ? "" : range_words(note.range, note.unit);
  return range.empty() ? what : what + " " + range;
}

std::vector<std::string> scalar_words(const KeyNote& note) {
  std::vector<std::string> words;
  words.reserve(note.choices.size());
  for (const std::string& choice : note.choices) words.push_back("`" + choice + "`");
  if (note.kind == ScalarType::flag) words = {"`true`", "`false`"};
  if (note.kind == ScalarType::text) words = {"text"};
  if (note.kind == ScalarType::count || note.kind == ScalarType::number) words = {number_words(note)};
  if (!note.word.empty()) words.push_back("`" + note.word + "`");
  return words;
}

// The alternatives that one declaration allows.
std::vector<std::string> value_words(const KeyNote& note) {
  switch (note.form) {
    case KeyNote::scalar:
      return scalar_words(note);
    case KeyNote::object:
      if (note.section.empty()) return {"object"};
      if (note.section != base_is_a_key && catalog_section(note.section).empty()) return {"file", "object"};
      return {"name", "file", "object"};
    case KeyNote::list:
      return {fmt::format("list (each: {})", join_words(value_words(note.inner.front()), "or"))};
    case KeyNote::map:
      return {fmt::format("map (each: {})", join_words(value_words(note.inner.front()), "or"))};
    case KeyNote::file:
      return {"file"};
    default:
      return {note.name == "variants" || note.name == "sweep" ? "map" : "anything"};
  }
}

// A row for each key, with all of its shapes. A condition other than the table's own is noted in the row.
std::string reference_rows(const std::vector<KeyNote>& notes, const std::string& table_condition) {
  std::string rows;
  for (const KeyNote& first : notes) {
    if (&*std::ranges::find(notes, first.name, &KeyNote::name) != &first) continue;
    std::vector<std::string> values;
    for (const KeyNote& note : notes) {
      if (note.name != first.name) continue;
      for (const std::string& word : value_words(note)) {
        if (std::ranges::count(values, word) == 0) values.push_back(word);
      }
    }
    const std::string conditions = conditions_of_key(notes, first.name);
    rows += fmt::format("| `{}` | {} | {} | {}{} |\n", first.name, join_words(values, "or"), first.usual, first.meaning,
                        conditions == table_condition ? "" : " (with " + conditions + ")");
  }
  return rows;
}

class ReferencePage {
 public:
  // `kind` is that of the workload that the object lies in: "kind: serving".
  void add_object(const std::string& path, const std::vector<KeyNote>& notes, const std::string& kind = {}) {
    if (path != "workload") {
      add_tables(path, notes, kind, reference_rows(notes, ""));
      return;
    }
    // Each kind of workload has a table of its own.
    for (auto first = notes.begin(); first != notes.end();) {
      const std::string& own_kind = first->condition;
      const auto end = std::find_if(first, notes.end(), [&](const KeyNote& note) {
        return note.condition != own_kind && note.condition.starts_with("kind: ");
      });
      add_tables(path, {first, end}, own_kind, reference_rows({first, end}, own_kind));
      first = end;
    }
  }

  const std::string& text() const { return text_; }

 private:
  // The object's table, then those of the objects inside it.
  void add_tables(const std::string& path, const std::vector<KeyNote>& notes, const std::string& kind,
                  const std::string& rows) {
    // Kinds of workload share the model, which is shown once.
    if (!shown_.insert(path + rows).second) return;
    const bool names_kind = !kind.empty() && !path.starts_with("workload.model");
    text_ += fmt::format("\n{} {}{}\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n{}",
                         path.find('.') == std::string::npos ? "##" : "###",
                         path.empty() ? "The top level" : "`" + path + "`", names_kind ? " (" + kind + ")" : "", rows);
    for (const KeyNote& note : notes) {
      const bool has_items = note.form == KeyNote::list || note.form == KeyNote::map;
      const KeyNote& object = has_items ? note.inner.front() : note;
      if (object.form != KeyNote::object) continue;
      add_object(fmt::format("{}{}{}{}", path, path.empty() ? "" : ".", note.name, has_items ? "[]" : ""), object.inner,
                 kind);
    }
  }

  std::string text_;
  std::set<std::string> shown_;
};

}  // namespace

std::string scenario_reference() {
  ReferencePage page;
  page.add_object("", scenario_notes());
  return "# Scenario reference\n\n"
         "Every key of a scenario file. [Scenarios](scenarios.md) explains units, names, variants and limits.\n"
         "`rackcast reference` writes this page from the keys' declarations.\n" +
         page.text();
}

}  // namespace rackcast
