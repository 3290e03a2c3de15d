#include "sim/link_watch.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "sim/arithmetic.hpp"

namespace rackcast {
namespace {

constexpr float overfilled_load = 1 + 1e-4F;  // beyond what rounding explains

// Rows are sorted by grade, which is the fill in 32nds. Those of narrow demands have a grade above all others.
constexpr int highest_grade = 1023;
constexpr int narrow_grade = highest_grade + 1;
int grade_of(float fill) { return static_cast<int>(std::min<float>(fill * 32, highest_grade)); }

std::size_t in_whole_blocks(std::size_t rows) { return divide_up(rows, CountedLoads::block) * CountedLoads::block; }

bool any_overfilled(const float* block) {
  int found = 0;
  for (std::size_t index = 0; index < CountedLoads::block; ++index) found |= block[index] > overfilled_load ? 1 : 0;
  return found != 0;
}

}  // namespace

LinkWatch::LinkWatch(std::span<const Constraint> constraints, std::span<const Demand* const> demands,
                     std::span<const double> tightest)
    : columns_(demands.size()), loads_(in_whole_blocks(constraints.size())) {
  for (std::size_t id = 0; id < demands.size(); ++id) columns_[id].tightest = static_cast<float>(tightest[id]);
  mark_narrow_demands(constraints, demands);
  const std::vector<int> rows = order_rows(constraints);
  for (int row = 0; row < std::ssize(constraints); ++row) {
    for (const Constraint::Term& term : constraints[constraint_of_[row]].terms) {
      columns_[term.demand].listed.push_back({row, static_cast<float>(term.seconds_per_byte)});
    }
  }
  gather_counts(constraints, demands, rows);
}

// Together, the narrow demands hold at most half of the rows.
void LinkWatch::mark_narrow_demands(std::span<const Constraint> constraints, std::span<const Demand* const> demands) {
  std::vector<std::size_t> rows(demands.size());
  for (const Constraint& constraint : constraints) {
    for (const Constraint::Term& term : constraint.terms) ++rows[term.demand];
  }
  for (std::size_t id = 0; id < demands.size(); ++id) {
    columns_[id].listed.reserve(rows[id]);
    columns_[id].narrow =
        demands[id]->loads.counted() == nullptr && 2 * rows[id] * demands.size() <= constraints.size();
  }
}

std::vector<int> LinkWatch::order_rows(std::span<const Constraint> constraints) {
  const auto narrow = [&](const Constraint::Term& term) { return columns_[term.demand].narrow; };
  std::vector<int> places(constraints.size());  // first the grade, then the row
  rows_from_.resize(narrow_grade + 2);
  for (std::size_t index = 0; index < constraints.size(); ++index) {
    const Constraint& constraint = constraints[index];
    places[index] = std::ranges::any_of(constraint.terms, narrow) ? narrow_grade : grade_of(constraint.fill);
    ++rows_from_[places[index]];
  }
  for (int grade = narrow_grade; grade > 0; --grade) rows_from_[grade - 1] += rows_from_[grade];
  std::vector<int> next(rows_from_.begin() + 1, rows_from_.end());
  constraint_of_.resize(constraints.size());
  for (int index = 0; index < std::ssize(constraints); ++index) {
    places[index] = next[places[index]]++;
    constraint_of_[places[index]] = index;
  }
  return places;
}

void LinkWatch::gather_counts(std::span<const Constraint> constraints, std::span<const Demand* const> demands,
                              std::span<const int> rows) {
  std::vector<std::pair<LinkId, int>> links;  // with their rows
  for (std::size_t index = 0; index < constraints.size(); ++index) {
    if (constraints[index].counted()) links.emplace_back(constraints[index].counted_link, rows[index]);
  }
  for (std::size_t id = 0; id < demands.size(); ++id) {
    const CountedLoads* counted = demands[id]->loads.counted();
    if (counted == nullptr) continue;
    Column& column = columns_[id];
    column.unit = static_cast<float>(counted->unit);
    column.counts.resize(loads_.size());
    for (const auto& [link, row] : links) column.counts[row] = counted->counts[link - counted->first];
  }
}

int LinkWatch::rows_to_visit(std::span<const Usage> usages) const {
  float highest_pace = 0;
  bool risen = false;
  for (const Usage& usage : usages) {
    const Column& column = columns_[usage.demand];
    if (column.narrow) continue;
    highest_pace = std::max(highest_pace, usage.rate * column.tightest);
    risen = risen || usage.risen;
  }
  return rows_from_[risen && highest_pace > 0 ? grade_of(1 / highest_pace) : narrow_grade];
}

std::span<const int> LinkWatch::overfilled(std::span<const Usage> usages, std::size_t most) {
  const std::size_t rows = in_whole_blocks(rows_to_visit(usages));
  std::size_t added = 0;
  visited_.clear();
  for (const Usage& usage : usages) {
    const Column& column = columns_[usage.demand];
    const auto end = std::ranges::lower_bound(column.listed, static_cast<int>(rows), {}, &Entry::row);
    const std::span<const Entry> entries = visited_.emplace_back(column.listed.begin(), end);
    const float rate = usage.rate;
    for (const Entry& entry : entries) loads_[entry.row] += rate * entry.seconds_per_byte;
    added += entries.size();
    if (column.counts.empty()) continue;
    add_counts(std::span(column.counts).first(rows), rate * column.unit, loads_.data());
    added += rows;
  }
  visits_ += static_cast<std::int64_t>(added);

  found_.clear();
  const auto inspect = [&](std::size_t row) {
    const float load = std::exchange(loads_[row], 0.0F);
    if (load > overfilled_load) found_.emplace_back(load, constraint_of_[row]);
  };
  // Going through all the rows is some eight times quicker, for each, than picking them out.
  if (8 * added < rows) {
    for (const std::span<const Entry> entries : visited_) {
      for (const Entry& entry : entries) inspect(entry.row);
    }
  } else {
    for (std::size_t first = 0; first < rows; first += CountedLoads::block) {
      if (!any_overfilled(&loads_[first])) continue;
      for (std::size_t row = first; row < first + CountedLoads::block; ++row) inspect(row);
    }
    std::fill_n(loads_.begin(), rows, 0.0F);
  }
  const std::span chosen = std::span(found_).first(std::min(found_.size(), most));
  std::ranges::partial_sort(found_, found_.begin() + std::ssize(chosen), std::greater{});
  worst_.clear();
  for (const std::pair<float, int>& each : chosen) worst_.push_back(each.second);
  return worst_;
}

}  // namespace rackcast
