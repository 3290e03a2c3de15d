#include "scenarios/import/trainers/draft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

// Low enough that the product of two stays exact in a double.
constexpr double largest_count = 1 << 26;

bool is_off(const std::string& value) { return is_one_of(scan::lower(value), "false no off 0 0.0 n f"); }

}  // namespace

std::string bare_name(std::string_view name) {
  std::size_t dot = name.rfind('.');
  if (dot != std::string_view::npos && dot > 0 && is_one_of(name.substr(dot + 1), "enable enabled mode"))
    dot = name.rfind('.', dot - 1);
  return setting_name(name.substr(dot + 1));
}

void Draft::mark_read(std::string_view names) {
  for (const std::string_view name : scan::words(names)) {
    if (const auto at = settings_->find(name); at != settings_->end()) read_.insert(bare_name(at->second.written));
  }
}

bool Draft::was_read(std::string_view name) const { return read_.contains(bare_name(name)); }

void Draft::read_from(const Settings& settings, bool complete) {
  settings_ = &settings;
  complete_ = complete;
}

const Setting* Draft::find(std::string_view names) {
  mark_read(names);
  const Setting* found = find_setting(*settings_, names);
  if (found != nullptr) seen_.push_back(*found);
  return found;
}

std::string Draft::text(std::string_view names) {
  const Setting* found = find(names);
  return found == nullptr ? "" : scan::lower(found->value);
}

double Draft::number(std::string_view names, double usual) {
  const Setting* found = find(names);
  if (found == nullptr || !found->open.empty()) return usual;
  const auto parsed = scan::number(scan::replace_all(scan::trim(found->value), "_", ""));
  if (!parsed) seen_.back().open = fmt::format("\"{}\" is not a number", scan::excerpt(found->value));
  return parsed.value_or(usual);
}

int Draft::count(std::string_view names, int usual) {
  const double parsed = number(names, usual);
  if (parsed == std::floor(parsed) && std::abs(parsed) <= largest_count) return static_cast<int>(parsed);
  seen_.back().open = fmt::format("{} is not a count of up to 67 million", scan::excerpt(seen_.back().value));
  return usual;
}

bool Draft::on(std::string_view names, bool usual) {
  const Setting* found = find(names);
  return found == nullptr ? usual : !is_off(found->value);
}

bool Draft::any_on(std::string_view names) {
  mark_read(names);
  return std::ranges::any_of(scan::words(names), [&](std::string_view name) { return on(name); });
}

void Draft::doubt(const std::string& reason) {
  Setting cause = seen_.empty() ? Setting{} : seen_.back();
  cause.open = reason;
  seen_.push_back(std::move(cause));
}

void Draft::decide(const std::string& key, const Rule& rule, Statement::Basis basis) {
  if (is_settled(key)) return;
  std::vector<Setting> outer = std::exchange(seen_, {});
  Json result = rule();
  const std::vector<Setting> used = std::exchange(seen_, std::move(outer));
  if (const auto open = std::ranges::find_if(used, [](const Setting& it) { return !it.open.empty(); });
      open != used.end()) {
    put({key, nullptr, *open});
    return;
  }
  if (result.is_null() || (used.empty() && (!complete_ || entry(key) != nullptr))) return;
  if (const double real = result.is_number_float() ? result.get<double>() : 0.5;
      real == std::floor(real) && std::abs(real) < 9e15) {
    result = static_cast<std::int64_t>(real);
  }
  // Of a log's many switches, the one that is on tells most.
  const auto telling = std::ranges::find_if(used, [](const Setting& it) { return !is_off(it.value); });
  Setting origin = used.empty() ? Setting{} : telling != used.end() ? *telling : used.back();
  origin.basis = used.empty() ? Statement::tool_default : std::max(basis, origin.basis);
  if (std::ranges::count(used, Statement::hinted, &Setting::basis) > 0) origin.basis = Statement::hinted;
  put({key, std::move(result), std::move(origin)});
}

void Draft::decide_count(const std::string& key, std::string_view names, int usual) {
  decide(key, [&]() -> Json {
    const int found = count(names, usual);
    if (found < 1 && has(names)) doubt(fmt::format("{} is not a count above 0", found));
    return found < 1 ? Json() : Json(found);
  });
}

void Draft::decide_flag(const std::string& key, std::string_view names, std::optional<bool> usual) {
  decide(key, [&] {
    if (const std::string value = text(names);
        !value.empty() && !is_off(value) && !is_one_of(value, "true yes on 1 y t")) {
      doubt(fmt::format("\"{}\" is neither true nor false", scan::excerpt(value)));
    }
    return has(names) || usual ? Json(on(names, usual.value_or(false))) : Json();
  });
}

void Draft::ask(const std::string& key, const std::string& place, const std::string& reason) {
  if (!is_settled(key)) put({key, nullptr, {"", place, "", reason}});
}

void Draft::overrule(const std::string& key) {
  std::erase_if(entries_, [&](const Entry& each) { return each.key == key; });
}

const Draft::Entry* Draft::entry(const std::string& key) const {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  return found == entries_.end() ? nullptr : &*found;
}

void Draft::put(Entry fresh) {
  const auto found = std::ranges::find(entries_, fresh.key, &Entry::key);
  (found == entries_.end() ? entries_.emplace_back() : *found) = std::move(fresh);
}

Json Draft::value(const std::string& key) {
  const Entry* found = entry(key);
  if (found == nullptr) return nullptr;
  if (found->origin.basis != Statement::tool_default) seen_.push_back(found->origin);
  return found->value;
}

int Draft::size(const std::string& key, int usual) {
  const Json found = value(key);
  return found.is_number() ? static_cast<int>(std::clamp(found.get<double>(), 0.0, largest_count)) : usual;
}

bool Draft::is_settled(const std::string& key) const {
  const Entry* found = entry(key);
  return found != nullptr && found->origin.basis != Statement::tool_default;
}

bool Draft::is_asked(const std::string& key) const {
  const Entry* found = entry(key);
  return found != nullptr && !found->origin.open.empty();
}

bool Draft::is_hinted(const std::string& key) const {
  const Entry* found = entry(key);
  return found != nullptr && found->origin.basis == Statement::hinted;
}

void Draft::unmodelled_if_on(std::string_view names, const std::string& instead) {
  for (const std::string_view name : scan::words(names)) {
    if (on(name)) unmodelled(name, instead);
  }
}

void Draft::unmodelled(std::string_view names, const std::string& instead) {
  if (const Setting* found = find(names)) {
    unmodelled_as({scan::excerpt(found->written, 120), scan::excerpt(found->value), found->place, instead});
  }
}

void Draft::unmodelled_as(Unmodelled setting) {
  if (std::ranges::count(unmodelled_, setting.setting, &Unmodelled::setting) == 0) {
    unmodelled_.push_back(std::move(setting));
  }
}

Statements Draft::statements() const {
  Statements all{{}, unmodelled_, {}, warnings_};
  for (const auto& [key, json, origin] : entries_) {
    if (key.starts_with("job.")) continue;
    const std::string full = key.starts_with("cluster.") ? key : "workload." + key;
    const std::string setting = scan::excerpt(origin.written, 120);
    if (origin.open.empty()) {
      all.values.push_back(
          {full, json.dump(-1, ' ', false, Json::error_handler_t::replace), origin.place, setting, origin.basis});
    } else {
      all.questions.push_back({full, origin.place, setting.empty() ? origin.open : setting + ": " + origin.open});
    }
  }
  return all;
}

}  // namespace rackcast::trainers
