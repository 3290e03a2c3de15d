#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "models/layers/transformer.hpp"
#include "scenarios/import/trainers/settings.hpp"

namespace rackcast::trainers {

// A setting's name without its sections, but for the last where the name alone says nothing: "compile.enable".
std::string bare_name(std::string_view name);

// A job's keys while they are worked out from its trainers' settings.
//
// A key is decided by a rule, and the draft notes which settings the rule looked at. They give the key its place and
// basis. If any of them is open, the key becomes a question; if there were none, the value is the trainer's default.
// Keys lie under `workload`, but for those under `cluster.`, and those under `job.`, which only other rules read.
class Draft {
 public:
  using Rule = std::function<Json()>;

  // The settings that rules read from here on. Unless they are `complete`, something else sets the rest.
  void read_from(const Settings& settings, bool complete);
  bool complete() const { return complete_; }
  const Settings& settings() const { return *settings_; }

  // Each takes alternative names with spaces between them.
  const Setting* find(std::string_view names);
  bool has(std::string_view names) { return find(names) != nullptr; }
  std::string text(std::string_view names);  // in lower case
  double number(std::string_view names, double usual = 0);
  int count(std::string_view names, int usual = 0);
  bool on(std::string_view names, bool usual = false);
  bool any_on(std::string_view names);
  std::vector<std::string> items(std::string_view names) { return list_items(text(names)); }

  // The first decision of a key stands, unless it was only a default. A rule that gives null says nothing.
  void decide(const std::string& key, const Rule& rule, Statement::Basis basis = Statement::read);
  // A count above 0. Where `usual` is 0, there is no default.
  void decide_count(const std::string& key, std::string_view names, int usual = 0);
  void decide_flag(const std::string& key, std::string_view names, std::optional<bool> usual = std::nullopt);
  // Lets the next decision of the key stand.
  void overrule(const std::string& key);
  // Replaces a default, but no other decision.
  void ask(const std::string& key, const std::string& place, const std::string& reason);
  // Within a rule: it rests on this setting too.
  void note(const Setting& setting) { seen_.push_back(setting); }
  // Within a rule: its key cannot be told.
  void doubt(const std::string& reason);

  // Keys that were decided before. Null or `usual` where they were not.
  Json value(const std::string& key);
  int size(const std::string& key, int usual = 1);
  bool is_settled(const std::string& key) const;
  bool is_asked(const std::string& key) const;
  bool is_hinted(const std::string& key) const;

  // Each of the `names` that is switched on.
  void unmodelled_if_on(std::string_view names, const std::string& instead);
  // The first of the `names` that is there.
  void unmodelled(std::string_view names, const std::string& instead);
  void unmodelled_as(Unmodelled setting);
  void warn(std::string warning) { warnings_.push_back(std::move(warning)); }

  // Whether any rule has asked for a setting of this name, in whatever section.
  bool was_read(std::string_view name) const;

  Statements statements() const;

  std::optional<Transformer> model;  // as `model` was decided, where it is whole
  int gpus_if_unstated = 0;

 private:
  struct Entry {
    std::string key;
    Json value;
    Setting origin;
  };
  const Entry* entry(const std::string& key) const;
  void put(Entry fresh);
  void mark_read(std::string_view names);

  const Settings* settings_ = nullptr;
  bool complete_ = true;
  std::vector<Setting> seen_;
  std::set<std::string> read_;
  std::vector<Entry> entries_;
  std::vector<Unmodelled> unmodelled_;
  std::vector<std::string> warnings_;
};

}  // namespace rackcast::trainers
