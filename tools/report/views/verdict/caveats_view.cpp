#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "scenarios/verdict/ranking.hpp"
#include "scenarios/verdict/wording.hpp"
#include "tools/report/views/verdict/first_page.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_names_in_a_caveat = 3;
constexpr std::size_t most_assumptions_shown = 7;
constexpr std::size_t most_warnings_shown = 4;

using ResultList = std::vector<const Result*>;

// Each distinct line once, led by the variants that have it unless all do.
std::vector<std::string> lines_by_holder(const ResultList& results, std::vector<std::string> (*lines_of)(const Result&),
                                         std::size_t most_names) {
  std::vector<std::string> lines;
  std::map<std::string, std::vector<std::string>> holders;
  for (const Result* result : results) {
    for (const std::string& line : lines_of(*result)) {
      if (holders[line].empty()) lines.push_back(line);
      holders[line].push_back(result->name());
    }
  }
  for (std::string& line : lines) {
    const std::vector<std::string>& names = holders[line];
    if (names.size() == results.size()) continue;
    std::string lead;
    for (const std::string& name : names) lead += (lead.empty() ? "" : "; ") + name;
    line = fmt::format("{}: {}", names.size() > most_names ? fmt::format("{} variants", names.size()) : lead, line);
  }
  return lines;
}

std::vector<std::string> warnings_in(const Result& result) { return result.warnings; }

// The variants that the page's figures rest on: each choice and its rival, or else the nearest to doing the work.
ResultList finalists_of(const Comparison& comparison) {
  ResultList finalists;
  for (const ComparisonGroup& group : comparison.groups) {
    std::ranges::copy(finalists_of(group.comparison), std::back_inserter(finalists));
  }
  if (!finalists.empty()) return finalists;
  const Recommendation& advice = comparison.verdict.advice;
  finalists.push_back(&comparison.results[advice.choice.value_or(comparison.verdict.fastest)]);
  if (advice.rival) finalists.push_back(&comparison.results[*advice.rival]);
  return finalists;
}

std::string price_footing_words(const CostResult& cost) {
  if (const std::optional<Money>& quote = cost.settings.quote; quote && quote->currency != "USD") {
    return fmt::format("The price is the vendor's quote of {} {}, at ${:g} for one.", count_words(quote->amount),
                       quote->currency, cost.settings.exchange_rates.at(quote->currency));
  }
  if (cost.settings.total_usd()) return "The price is the vendor's quote.";
  double all = 0, quoted = 0;
  for (const BillItem& item : cost.items) {
    all += item.usd();
    if (item.price.basis == PriceBasis::quote) quoted += item.usd();
  }
  if (quoted >= all) return "The prices are your own.";
  return fmt::format("{} from the catalog, published or estimated: put your quotes in their place.",
                     quoted > 0 ? "Some prices are" : "The prices are");
}

std::vector<std::string> cost_terms_in(const Result& result) {
  const CostResult& cost = result.economics.cost;
  const CostSettings& settings = cost.settings;
  const OwnershipTerms& terms = settings.ownership;
  std::vector<std::string> lines;
  if (settings.owned) {
    lines = {
        fmt::format("Owned for {:g} years and in use {} of the time, then sold for {} of the price. Capital costs {} "
                    "a year, electricity {} a kWh, and space {} a kW-month.",
                    terms.years, percent_words(settings.utilization), percent_words(terms.residual_value),
                    percent_words(terms.cost_of_capital), dollar_words(terms.usd_per_kwh),
                    dollar_words(terms.space_usd_per_kw_month)),
        price_footing_words(cost)};
  } else {
    lines = {fmt::format("Rented at {} a GPU-hour, {}, and in use {} of the time. {}", dollar_words(cost.rent.usd),
                         cost.rent.label(), percent_words(settings.utilization),
                         settings.rental.reserved() ? "Idle hours are paid for." : "Idle hours are free.")};
  }
  if (cost.charged_share < 1) {
    lines.push_back(
        fmt::format("The job pays for {} of the cluster, and other work for the rest. The price and the "
                    "lifetime cost are the whole cluster's.",
                    percent_words(cost.charged_share)));
  }
  return lines;
}

std::vector<std::string> assumptions_that_matter(const ResultList& finalists) {
  std::vector<std::string> lines = lines_by_holder(finalists, cost_terms_in, most_names_in_a_caveat);
  lines.resize(std::min(lines.size(), most_assumptions_shown - 1));
  const auto lost = [](const Result* result) { return 1 - result->economics.goodput; };
  const auto [least, most] = std::ranges::minmax(finalists, {}, lost);
  if (most->summary.output.per_second > 0 && lost(most) >= 0.0005) {
    const std::string low = percent_words(lost(least)), high = percent_words(lost(most));
    lines.push_back(fmt::format("Failures take {} of the time, which the costs count and the speeds do not.",
                                low == high ? low : low + " to " + high));
  }
  return lines;
}

std::vector<std::string> limits_that_apply(const Comparison& comparison, const ResultList& finalists) {
  std::vector<std::string> lines{
      fmt::format(
          "Speeds are predicted, not measured. An interval should hold nine cases in ten, and includes the {} by "
          "which two sites with the same hardware can differ. It takes the prices as given.",
          percent_words(std::expm1(Ratios({finalists.front(), 1}).site_spread()))),
      "Tax, delivery dates, building work and the cost of porting software are not counted."};
  std::vector<std::string> found;
  add_shortfalls(found, comparison.results);
  std::ranges::move(lines_by_holder(finalists, warnings_in, most_names_in_a_caveat), std::back_inserter(found));
  const std::size_t shown = std::min(found.size(), most_warnings_shown);
  std::move(found.begin(), found.begin() + static_cast<std::ptrdiff_t>(shown), std::back_inserter(lines));
  if (found.size() > shown) lines.emplace_back("Further warnings follow this page.");
  return lines;
}

}  // namespace

std::vector<std::string> named_warnings(const ResultList& results) {
  return lines_by_holder(results, warnings_in, results.size());
}

void add_caveat_sections(Document& document, const Comparison& comparison) {
  const ResultList finalists = finalists_of(comparison);
  document.first_page_section("The assumptions that matter", Audience::html_only);
  document.add(BulletList{assumptions_that_matter(finalists)});
  document.first_page_section("The limits that apply", Audience::html_only);
  document.add(BulletList{limits_that_apply(comparison, finalists)});
}

}  // namespace rackcast
