#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/cost/lifetime.hpp"
#include "scenarios/verdict/ranking.hpp"
#include "scenarios/verdict/wording.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/verdict/first_page.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_ranked_rows = 9;
constexpr std::size_t most_factor_rows = 12;
constexpr std::size_t most_overturns_shown = 6;

double lifetime_of(const Result& result) {
  return lifetime_usd(result.economics.cost.basis, result.economics.cost.settings);
}

std::string life_words(const Result& result) {
  const double years = result.economics.cost.settings.ownership.years;
  return fmt::format("{:g} year{}", years, years == 1 ? "" : "s");
}

Cell purchase_cell(const Result& result) {
  const CostResult& cost = result.economics.cost;
  return cost.settings.owned ? Cell(cost.basis.capital_usd(), Measure::usd) : Cell("rented", Tone::faint);
}

// As the verdict's sentences round it: "+1.9%", "-12%", "2.4 x".
std::string ratio_text(double ratio) {
  if (!std::isfinite(ratio)) return "more";
  if (ratio >= 2) return fmt::format("{:.{}f} x", ratio, ratio < 10 ? 1 : 0);
  if (faster_words(ratio) == faster_words(1)) return "0%";
  return (ratio > 1 ? "+" : "-") + percent_words(std::abs(ratio - 1));
}

Cell ratio_cell(double ratio) { return {ratio_text(ratio), ratio}; }

Cell range_cell(double least, double most) {
  const std::string low = ratio_text(least), high = ratio_text(most);
  return {low == high ? low : low + " to " + high, most, Tone::faint};
}

// The choice, its rival and then the cheapest, as many as a page holds.
std::vector<std::size_t> ranked_rows(const Comparison& comparison) {
  const Recommendation& advice = comparison.verdict.advice;
  std::vector<std::size_t> rows = ranked_by(comparison.results, usd_for_work);
  std::ranges::stable_partition(rows, [&](std::size_t index) { return index == advice.choice; });
  for (std::size_t place = rows.size(); place-- > 0 && rows.size() > most_ranked_rows;) {
    if (rows[place] == advice.rival || rows[place] == comparison.verdict.fastest) continue;
    rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(place));
  }
  return rows;
}

void add_ranking(Document& document, const Comparison& comparison, std::size_t choice) {
  const std::vector<Result>& results = comparison.results;
  const Ratios ratios(results);
  const auto same_life = [&](const Result& result) { return life_words(result) == life_words(results[choice]); };
  const bool one_life = std::ranges::all_of(results, same_life);
  Table table{.columns = {{},
                          {"Price to buy"},
                          {one_life ? "Cost over " + life_words(results[choice]) : "Lifetime cost"},
                          {"Speed"},
                          {"Cost of the same work"},
                          {"Its 90% interval"}}};
  const std::vector<std::size_t> rows = ranked_rows(comparison);
  for (const std::size_t index : rows) {
    const Result& result = results[index];
    Cell lifetime(lifetime_of(result), Measure::usd);
    if (!one_life) lifetime.text += " in " + life_words(result);
    auto& row = table.rows.emplace_back(std::vector<Cell>{
        {result.name(), index == choice ? Tone::good : Tone::plain}, purchase_cell(result), lifetime});
    if (standing_of(result) != Standing::as_asked) {
      row.insert(row.end(), {Cell(), Cell("falls short", Tone::bad)});
    } else if (index != choice) {
      const Ratio cost = ratios.cost(index, choice);
      row.insert(row.end(), {ratio_cell(ratios.speed(index, choice).value), ratio_cell(cost.value)});
      if (cost.low < cost.high) row.push_back(range_cell(cost.low, cost.high));
    }
  }
  if (std::ranges::all_of(table.rows, [&](const auto& row) { return row.size() < table.columns.size(); })) {
    table.columns.pop_back();
  }
  document.first_page_section("Against " + results[choice].name());
  document.add(std::move(table));
  if (rows.size() < results.size()) {
    document.add(Paragraph{fmt::format("The other {} follow.", results.size() - rows.size()), Tone::faint});
  }
}

void add_factor_rows(Table& table, const Factor& factor) {
  const Factor::Value& base = factor.values[factor.base];
  table.rows.push_back({Cell(factor_title(factor), Tone::strong), Cell(base.label, Tone::good)});
  for (const Factor::Value& value : factor.values) {
    if (&value == &base) continue;
    auto& row = table.rows.emplace_back(std::vector<Cell>{Cell(), value.label});
    if (!value.as_asked) {
      row.insert(row.end(), {Cell(), Cell("falls short", Tone::bad)});
      continue;
    }
    row.insert(row.end(), {ratio_cell(value.speed.value), ratio_cell(value.cost.value)});
    if (value.like_for_like) row.push_back(range_cell(value.like_for_like->least, value.like_for_like->most));
  }
}

// As a table where that is short, and otherwise in sentences.
void add_factors(Document& document, const std::vector<Factor>& factors) {
  Table table{.columns = {{}, {}, {"Speed at its best"}, {"Cost at its best"}, {"Cost, all else equal"}}};
  for (const Factor& factor : factors) {
    if (is_telling(factor)) add_factor_rows(table, factor);
  }
  const std::string tangled = tangled_keys_sentence(factors);
  if (table.rows.empty()) {
    if (!tangled.empty()) document.add(Paragraph{tangled, Tone::faint});
    return;
  }
  document.first_page_section("What each difference is worth");
  if (table.rows.size() <= most_factor_rows) {
    document.add(std::move(table));
  } else {
    std::vector<std::string> sentences = factor_sentences(factors);
    sentences.resize(std::min(sentences.size(), most_factor_rows));
    document.add(BulletList{std::move(sentences)});
  }
  if (!tangled.empty()) document.add(Paragraph{tangled, Tone::faint});
}

void add_advice_figures(Document& document, const Comparison& comparison, std::size_t choice) {
  const Verdict& verdict = comparison.verdict;
  const Result& chosen = comparison.results[choice];
  const CostResult& cost = chosen.economics.cost;
  document.key_figures = {{"Recommended", chosen.name(), describe_nodes(chosen.scenario)},
                          {"Its cost over " + life_words(chosen), format_usd(lifetime_of(chosen)),
                           cost.settings.owned ? format_usd(cost.basis.capital_usd()) + " of it to buy" : "in rent"}};
  if (const std::optional<std::size_t> rival = verdict.advice.rival) {
    const Ratio dearer = Ratios(comparison.results).cost(*rival, choice);
    document.key_figures.push_back(
        {"The runner-up's cost for that work", ratio_text(dearer.value), comparison.results[*rival].name()});
  }
  const std::size_t tied = verdict.speed_tiers.front().size();
  document.key_figures.push_back({"Fastest",
                                  tied > 1 ? "Too close to call" : comparison.results[verdict.fastest].name(),
                                  tied > 1 ? fmt::format("among {} variants", tied) : ""});
}

}  // namespace

void add_advice_sections(Document& document, const Comparison& comparison) {
  const Verdict& verdict = comparison.verdict;
  if (!verdict.advice.choice) return;
  add_advice_figures(document, comparison, *verdict.advice.choice);
  add_ranking(document, comparison, *verdict.advice.choice);
  add_factors(document, verdict.factors);
  BulletList overturns;
  for (const Overturn& overturn : verdict.overturns) {
    const bool is_term = overturn.input != "speed" && overturn.input != "time";
    if (!is_term || overturns.items.size() + 2 < most_overturns_shown) overturns.items.push_back(overturn.sentence);
  }
  document.first_page_section("What would overturn it").blocks.emplace_back(std::move(overturns));
}

void add_groups_advice_sections(Document& document, const Comparison& comparison) {
  Table table{.columns = {{"Work"}, {"Choose"}, {"Price to buy"}, {"Lifetime cost"}, {"Runner-up"}, {"It costs"}}};
  for (const ComparisonGroup& group : comparison.groups) {
    const std::vector<Result>& results = group.comparison.results;
    const Recommendation& advice = group.comparison.verdict.advice;
    auto& row = table.rows.emplace_back(std::vector<Cell>{capitalised(group.name)});
    if (!advice.choice && results.size() > 1) {
      row.emplace_back("none can run the job as asked", Tone::bad);
      continue;
    }
    const Result& chosen = results[advice.choice.value_or(0)];
    row.insert(row.end(),
               {Cell(chosen.name(), Tone::good), purchase_cell(chosen), {lifetime_of(chosen), Measure::usd}});
    if (!advice.choice || !advice.rival) continue;
    Cell dearer = ratio_cell(Ratios(results).cost(*advice.rival, *advice.choice).value);
    if (advice.close_call) dearer.text += ", close";
    row.insert(row.end(), {results[*advice.rival].name(), std::move(dearer)});
  }
  document.first_page_section("The winners").blocks.emplace_back(std::move(table));
  if (comparison.groups.size() > most_groups_advised) return;
  for (const ComparisonGroup& group : comparison.groups) {
    const Verdict& verdict = group.comparison.verdict;
    if (!verdict.advice.choice) continue;
    BulletList findings{factor_sentences(verdict.factors)};
    findings.items.resize(std::min(findings.items.size(), most_overturns_shown / comparison.groups.size()));
    for (const Overturn& overturn : verdict.overturns) {
      if (&overturn == &verdict.overturns.front() || (overturn.input == "speed" && verdict.advice.close_call)) {
        findings.items.push_back(overturn.sentence);
      }
    }
    document.first_page_section(capitalised(group.name) + ", in brief").blocks.emplace_back(std::move(findings));
  }
}

}  // namespace rackcast
