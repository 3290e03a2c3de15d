#include "scenarios/catalog/catalog.hpp"

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>

#include "models/serving/job.hpp"
#include "models/training/job.hpp"
#include "scenarios/catalog/embedded_file.hpp"
#include "scenarios/keys/names.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

class CatalogSection {
 public:
  std::span<const CatalogEntry> entries(const EmbeddedFile& file) {
    std::call_once(parsed_, [&] { parse(file); });
    return entries_;
  }

  static std::string_view name_of(const EmbeddedFile& file) {
    const std::string_view name = file.path.substr(file.path.find('/') + 1);
    return name.substr(0, name.rfind('.'));
  }

 private:
  void parse(const EmbeddedFile& file) {
    document_ = std::make_unique<Json>(parse_json(file.text, std::string(file.path)));
    const auto texts = [](const Json& entry, const char* key) {
      return entry.contains(key) ? entry.at(key).get<std::vector<std::string>>() : std::vector<std::string>{};
    };
    for (const auto& [name, entry] : document_->at("entries").get_ref<const Json::object_t&>()) {
      entries_.push_back({std::string(name_of(file)), name, entry.value("description", ""), entry.value("source", ""),
                          texts(entry, "estimates"), texts(entry, "aliases"), &entry.at("keys")});
    }
  }

  std::once_flag parsed_;
  std::unique_ptr<Json> document_;
  std::vector<CatalogEntry> entries_;
};

bool answers_to(const CatalogEntry& entry, std::string_view name) {
  return same_name(entry.name, name) ||
         std::ranges::any_of(entry.aliases, [&](const std::string& alias) { return same_name(alias, name); });
}

// The trainers and servers are described beside the code that models them.
std::span<const CatalogEntry> software_entries() {
  static std::vector<Json> keys(known_trainers().size() + known_servers().size());
  static const std::vector<CatalogEntry> entries = [] {
    std::vector<CatalogEntry> made;
    for (const TrainerEntry& trainer : known_trainers()) {
      Json& switches = keys[made.size()];
      switches["compiled"] = trainer.usual.compiled;
      switches["flash_attention"] = trainer.usual.flash_attention;
      made.push_back({"software", trainer.usual.base, trainer.description, trainer.source, {}, {}, &switches});
    }
    for (const ServerEntry& server : known_servers()) {
      Json& limits = keys[made.size()];
      limits["max_batch"] = server.usual.max_batch;
      limits["max_batch_tokens"] = server.usual.max_batch_tokens;
      limits["memory_utilization"] = server.usual.memory_utilization;
      limits["reserves_output"] = server.usual.reserves_output;
      limits["mixes_prefill"] = server.usual.mixes_prefill;
      made.push_back({"software", server.usual.base, server.description, server.source, {}, {}, &limits});
    }
    return made;
  }();
  return entries;
}

void add_catalog_figures(const Json& value, const std::string& path,
                         std::vector<std::pair<std::string, std::string>>& figures) {
  if (!value.is_object()) {
    figures.emplace_back(path, value.is_string() ? value.get<std::string>() : value.dump());
    return;
  }
  const std::string prefix = path.empty() ? "" : path + ".";
  for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
    add_catalog_figures(member, prefix + name, figures);
  }
}

}  // namespace

std::span<const CatalogEntry> catalog_section(std::string_view section) {
  const std::span<const EmbeddedFile> files = catalog_files();
  static std::vector<CatalogSection> sections(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (CatalogSection::name_of(files[i]) == section) return sections[i].entries(files[i]);
  }
  return {};
}

std::vector<std::string_view> catalog_names(std::string_view section) {
  std::vector<std::string_view> names;
  for (const CatalogEntry& entry : catalog_section(section)) names.emplace_back(entry.name);
  return names;
}

const CatalogEntry* find_in_catalog(std::string_view section, std::string_view name) {
  for (const CatalogEntry& entry : catalog_section(section)) {
    if (answers_to(entry, name)) return &entry;
  }
  return nullptr;
}

std::vector<const CatalogEntry*> list_catalog(std::string_view name) {
  std::vector<const CatalogEntry*> found;
  std::vector<std::string_view> known;
  std::vector<std::span<const CatalogEntry>> sections;
  for (const EmbeddedFile& file : catalog_files()) sections.push_back(catalog_section(CatalogSection::name_of(file)));
  sections.push_back(software_entries());
  for (const std::span<const CatalogEntry> entries : sections) {
    if (!entries.empty()) known.emplace_back(entries.front().section);
    for (const CatalogEntry& entry : entries) {
      known.emplace_back(entry.name);
      if (name.empty() || answers_to(entry, name) || same_name(entry.section, name)) found.push_back(&entry);
    }
  }
  if (found.empty()) {
    refuse("", "\"" + std::string(name) + "\"", "the catalog has no such entry",
           nearest_name(name, known).empty() ? "give no name, to list them all" : suggest_name(name, known));
  }
  return found;
}

std::vector<std::pair<std::string, std::string>> catalog_figures(const CatalogEntry& entry) {
  std::vector<std::pair<std::string, std::string>> figures;
  add_catalog_figures(*entry.keys, "", figures);
  return figures;
}

Json catalog_json(const std::vector<const CatalogEntry*>& entries) {
  Json list = Json::array();
  for (const CatalogEntry* entry : entries) {
    Json item;
    item["section"] = entry->section;
    item["name"] = entry->name;
    item["description"] = entry->description;
    item["source"] = entry->source;
    item["estimates"] = entry->estimates;
    item["aliases"] = entry->aliases;
    item["keys"] = *entry->keys;
    list.push_back(std::move(item));
  }
  Json document;
  document["version"] = 1;
  document["entries"] = std::move(list);
  return document;
}

}  // namespace rackcast
