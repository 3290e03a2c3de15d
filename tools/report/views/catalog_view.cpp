#include "tools/report/views/catalog_view.hpp"

#include <algorithm>

#include "scenarios/keys/names.hpp"

namespace rackcast {
namespace {

void add_catalog_entry(Document& document, const CatalogEntry& entry) {
  document.section(entry.name + " (" + entry.section + ")");
  document.add(Paragraph{entry.description + (entry.aliases.empty() ? "" : ". Also: " + join_words(entry.aliases))});
  Table table;
  for (const auto& [key, value] : catalog_figures(entry)) {
    const bool estimate = std::ranges::find(entry.estimates, key) != entry.estimates.end();
    table.rows.push_back({key, value, {estimate ? "estimate" : "", Tone::bad}});
    document.csv->rows.push_back({entry.section, entry.name, key, value, estimate ? "true" : "false", entry.source});
  }
  document.add(std::move(table));
  document.add(Paragraph{"Source: " + entry.source, Tone::faint});
}

Document catalog_list(const std::vector<const CatalogEntry*>& entries) {
  Document document{.csv = Table{.columns = {{"section"}, {"name"}, {"description"}, {"source"}}}};
  const bool one_section = !entries.empty() && entries.front()->section == entries.back()->section;
  std::string section;
  for (const CatalogEntry* entry : entries) {
    if (entry->section != section) {
      section = entry->section;
      document.section(section);
      document.add(Table{});
    }
    auto& rows = std::get<Table>(document.sections.back().blocks.back()).rows;
    rows.push_back({entry->name, entry->description});
    if (one_section) rows.back().emplace_back(entry->source, Tone::faint);
    document.csv->rows.push_back({entry->section, entry->name, entry->description, entry->source});
  }
  document.section("");
  document.add(Paragraph{"For an entry's figures and their source: rackcast catalog NAME", Tone::faint});
  return document;
}

}  // namespace

Document catalog_view(const std::vector<const CatalogEntry*>& entries, bool in_full) {
  if (!in_full) return catalog_list(entries);
  Document document{.csv = Table{.columns = {{"section"}, {"name"}, {"key"}, {"value"}, {"estimate"}, {"source"}}}};
  for (const CatalogEntry* entry : entries) add_catalog_entry(document, *entry);
  return document;
}

}  // namespace rackcast
