#include "scenarios/study/search/sweep_rows.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "scenarios/study/result_json.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {
namespace {

// The most that a killed sweep loses. A small and quick one needs no disk.
constexpr std::size_t most_unflushed_bytes = 2 << 20;
constexpr std::chrono::seconds longest_unflushed{2};

std::vector<SweepFigure> headline_figures_of(const Json& result) {
  const WorkloadKind* kind = find_workload_kind(result.value("kind", ""));
  std::vector<SweepFigure> figures = kind != nullptr ? kind->sweep_figures(result) : std::vector<SweepFigure>{};
  std::ranges::move(figures_at(result, {{nullptr, "goodput"},
                                        {nullptr, "run_time_s"},
                                        {"cost", "usd_per_hour"},
                                        {"cost", "usd_per_million_tokens"},
                                        {"cost", "usd_per_million_items"},
                                        {"cost", "run_usd"},
                                        {"cost", "capital_usd"},
                                        {"cost", "network_usd"}}),
                    std::back_inserter(figures));
  return figures;
}

Standing standing_in(const Json& result) {
  if (!result.value(Json::json_pointer("/memory/fits"), true)) return Standing::does_not_fit;
  const bool carries_load = !result.value("overloaded", false) && result.value("meets_target", true);
  return carries_load ? Standing::as_asked : Standing::falls_short;
}

}  // namespace

SweepRow sweep_row(const Json& point, std::string text) {
  const Json& place = point.at("point");
  SweepRow row{place.at("index").get<std::size_t>(), place.at("variant").get<std::string>()};
  for (const auto& [key, value] : place.at("settings").get_ref<const Json::object_t&>()) {
    row.settings.push_back({key, json_text(value, -1)});
  }
  row.error = point.value("error", "");
  row.plan = point.value("plan_description", "");
  row.standing = standing_in(point);
  row.figures = headline_figures_of(point);
  row.warnings = point.at("warnings").get<std::vector<std::string>>();
  row.json = std::move(text);
  return row;
}

SweepRows::SweepRows(SharedFiles files) : files_(std::move(files)) {}

SweepRows::SweepRows(SharedFiles files, std::unique_ptr<WorkFile> file)
    : files_(std::move(files)), file_(std::move(file)), is_scratch_(false) {}

void SweepRows::adopt(const SweepRow& row, std::uint64_t offset) {
  places_.push_back({offset, static_cast<std::uint32_t>(row.json.size()), static_cast<std::uint32_t>(row.index)});
  if (held_.size() <= row.index) held_.resize(row.index + 1);
  held_[row.index] = true;
  any_valid_ = any_valid_ || row.error.empty();
  has_variants_ = has_variants_ || !row.variant.empty();
  for (std::size_t place = 0; place < row.figures.size(); ++place) {
    const std::pair use(row.index, place);
    auto& first = first_uses_.try_emplace(row.figures[place].key, use).first->second;
    first = std::min(first, use);
  }
}

void SweepRows::go_on_from(std::uint64_t kept, bool after_rows, std::string text) {
  file_->cut_to(kept);
  flushed_ = kept;
  after_rows_ = after_rows;
  unflushed_ = std::move(text);
}

void SweepRows::add(const SweepRow& row) {
  unflushed_ += std::exchange(after_rows_, true) ? ",\n    " : "\n    ";
  adopt(row, flushed_ + unflushed_.size());
  unflushed_ += row.json;
  const bool overdue = !is_scratch_ && std::chrono::steady_clock::now() - flushed_at_ > longest_unflushed;
  if (overdue || unflushed_.size() > most_unflushed_bytes) flush();
}

void SweepRows::flush() {
  if (!file_) file_ = files_->open_scratch();
  file_->write(flushed_, unflushed_);
  flushed_ += unflushed_.size();
  unflushed_.clear();
  flushed_at_ = std::chrono::steady_clock::now();
}

void SweepRows::close(std::string_view text) {
  std::ranges::sort(places_, {}, &Place::index);
  if (is_scratch_) return;
  unflushed_ += text;
  flush();
  file_->release();
}

std::string SweepRows::json_at(std::size_t place) const {
  const Place& where = places_.at(place);
  if (where.offset >= flushed_) return unflushed_.substr(where.offset - flushed_, where.bytes);
  std::string json(where.bytes, ' ');
  file_->read(where.offset, json);
  return json;
}

SweepRow SweepRows::at(std::size_t place) const {
  std::string text = json_at(place);
  const Json point = Json::parse(text);
  return sweep_row(point, std::move(text));
}

std::vector<std::string> SweepRows::figure_keys() const {
  std::vector<std::string> keys;
  keys.reserve(first_uses_.size());
  for (const auto& entry : first_uses_) keys.push_back(entry.first);
  std::ranges::sort(keys, {}, [&](const std::string& key) { return first_uses_.at(key); });
  return keys;
}

}  // namespace rackcast
