#include "tools/report/views/decisions_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace rackcast {
namespace {

std::string payback_sentence(const Payback& payback, const Decisions& decisions, const CostSettings& settings) {
  const std::string opening = fmt::format("{} costs {} more to buy than {}", decisions.names[payback.candidate],
                                          format_usd(payback.extra_capital_usd), decisions.names[payback.against]);
  if (!payback.months) return opening + ", and never pays that back.";
  return fmt::format("{}, and pays that back in {}{}.", opening, format_value(*payback.months, Measure::months),
                     *payback.months > 12 * settings.ownership.years ? ", which is longer than its life" : "");
}

std::string format_input(double value, const std::string& unit) {
  if (unit == "share") return format_share(value);
  if (unit == "years") return format_number(value) + " years";
  return unit == "per_s" ? format_number(value) + "/s" : format_usd(value);
}

Table sensitivity_table(const Decisions& decisions) {
  Table table{fmt::format("What would make {} cheaper than {}", decisions.names[decisions.runner_up],
                          decisions.names[decisions.cheapest]),
              {{"Input"}, {"Now"}, {"Flips at"}, {"A move of"}}};
  for (const Sensitivity& input : decisions.sensitivities) {
    std::vector<Cell> row{input.input, Cell(format_input(input.value, input.unit), input.value)};
    if (input.flips_at) {
      row.emplace_back(format_input(*input.flips_at, input.unit), *input.flips_at);
      row.emplace_back(*input.flips_at / input.value - 1, Measure::change);
    } else {
      row.emplace_back("out of reach", Tone::faint);
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

// Beside its share of the other network's price, where that has one.
Cell premium_cell(double usd, double other_usd) {
  const std::string amount = (usd < 0 ? "-" : "") + format_usd(std::abs(usd));
  return {other_usd > 0 ? fmt::format("{} ({:+.0f}%)", amount, 100 * usd / other_usd) : amount, usd};
}

// A ring where the lines of owning and renting cross, and a rule where a dearer cluster has paid back.
std::vector<XyChart::Marker> break_even_markers(const Decisions& decisions) {
  std::vector<XyChart::Marker> markers;
  for (const BreakEven& pair : decisions.break_evens) {
    const CostCurve& owned = decisions.curves[pair.owned];
    const CostCurve& rented = decisions.curves[pair.rented];
    if (rented.usd_per_month <= owned.usd_per_month) continue;
    const double months = (owned.initial_usd - rented.initial_usd) / (rented.usd_per_month - owned.usd_per_month);
    markers.push_back({format_number(months), months, owned.initial_usd + owned.usd_per_month * months});
  }
  for (const Payback& payback : decisions.paybacks) {
    if (payback.months) markers.push_back({decisions.names[payback.candidate] + " pays back", payback.months});
  }
  std::erase_if(markers, [&](const XyChart::Marker& marker) { return *marker.x > decisions.horizon_months; });
  std::ranges::stable_sort(markers, {}, &XyChart::Marker::x);
  return markers;
}

XyChart cumulative_cost_chart(const Decisions& decisions) {
  XyChart chart{.title = "Cost of the work that the slowest can do",
                .x = {"Months", Measure::months},
                .y = {"Spent so far", Measure::usd},
                .markers = break_even_markers(decisions)};
  for (const CostCurve& curve : decisions.curves) {
    const double at_end = curve.initial_usd + curve.usd_per_month * decisions.horizon_months;
    chart.series.push_back({decisions.names[curve.candidate],
                            {{0, curve.initial_usd}, {decisions.horizon_months, at_end}},
                            XyChart::Style::line});
  }
  return chart;
}

}  // namespace

std::string break_even_sentence(const std::string& owning, const std::string& renting,
                                const std::optional<double>& utilization) {
  if (!utilization) return fmt::format("{} costs more than {} even at full utilization.", owning, renting);
  if (*utilization <= 0) return fmt::format("{} costs less than {} at any utilization.", owning, renting);
  return fmt::format("{} costs less than {} above {:.0f}% utilization.", owning, renting, 100 * *utilization);
}

void add_network_premiums(Document& document, const Decisions& decisions) {
  if (decisions.premiums.empty()) return;
  Table table{.columns = {{"Dearer network"}, {"Against"}, {"Speed"}, {"Premium"}, {"Breaks even at"}}};
  for (const NetworkPremium& premium : decisions.premiums) {
    Cell worth = premium_cell(premium.break_even_premium_usd(), premium.other_network_usd);
    if (premium.break_even_usd >= premium.network_usd) worth.tone = Tone::good;
    table.rows.push_back({decisions.names[premium.candidate], decisions.names[premium.against],
                          Cell(premium.speed - 1, Measure::change),
                          premium_cell(premium.premium_usd(), premium.other_network_usd), std::move(worth)});
  }
  document.section(premiums_heading);
  document.add(std::move(table));
  document.add(Paragraph{"The break-even premium is the extra price at which the same work costs the same on both.",
                         Tone::faint});
}

void add_decisions(Document& document, std::span<const Candidate> candidates, const Decisions& decisions) {
  if (decisions.curves.empty()) return;
  document.section("Deciding");
  BulletList findings;
  for (const Payback& payback : decisions.paybacks) {
    findings.items.push_back(
        payback_sentence(payback, decisions, candidates[payback.candidate].economics->cost.settings));
  }
  for (const BreakEven& break_even : decisions.break_evens) {
    findings.items.push_back(break_even_sentence(decisions.names[break_even.owned], decisions.names[break_even.rented],
                                                 break_even.utilization));
  }
  if (!findings.items.empty()) document.add(std::move(findings));
  if (!decisions.sensitivities.empty()) document.add(sensitivity_table(decisions));
  add_network_premiums(document, decisions);
  document.section("Cumulative cost", Audience::html_only);
  XyChart chart = cumulative_cost_chart(decisions);
  const auto rings = std::ranges::count_if(chart.markers, [](const auto& marker) { return marker.y.has_value(); });
  const bool has_rules = rings < std::ssize(chart.markers);
  document.add(std::move(chart));
  if (rings > 0) document.add(Paragraph{"A ring marks the month in which owning becomes the cheaper.", Tone::faint});
  if (has_rules) {
    document.add(Paragraph{
        "Payback also counts a faster cluster's extra work, so it need not fall where the lines cross.", Tone::faint});
  }
}

}  // namespace rackcast
