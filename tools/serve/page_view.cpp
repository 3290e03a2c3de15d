#include "tools/serve/page_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/keys/text.hpp"
#include "tools/report/render.hpp"
#include "tools/report/views/cluster_drawing.hpp"

namespace rackcast::serve {
namespace {

// Speed and cost as bars, which are what one watches while a slider moves.
Section at_a_glance(const Comparison& comparison) {
  const Verdict& verdict = comparison.verdict;
  if (!comparison.groups.empty() || !verdict.has_winner || verdict.against_first.size() < 2) return {};
  const auto bars = [&](const char* title, Ratio AgainstFirst::* figure, std::size_t best) {
    BarChart chart{title, Measure::share};
    for (std::size_t index = 0; index < comparison.results.size(); ++index) {
      const Result& result = comparison.results[index];
      const Ratio& ratio = verdict.against_first[index].*figure;
      const bool falls_short = !result.summary.fits || !result.summary.shortfall.empty();
      BarChart::Bar& bar = chart.bars.emplace_back(
          BarChart::Bar{result.name() + (falls_short ? " (falls short)" : ""), ratio.value, {}, {}, index == best});
      if (ratio.low == ratio.high) continue;
      bar.low = ratio.low;
      bar.high = ratio.high;
    }
    return chart;
  };
  return {"At a glance",
          {bars("Speed: longer is better", &AgainstFirst::speed, verdict.fastest),
           bars("Cost of the same work: shorter is better", &AgainstFirst::cost, verdict.cheapest),
           Paragraph{fmt::format("{} is 100%. A whisker should hold the true figure nine times in ten.",
                                 comparison.results.front().name()),
                     Tone::faint}}};
}

// A section with a title that nothing here foresees goes with the job's other figures.
const char* tab_of(const Section& section) {
  const std::string title = scan::lower(section.title);
  const auto mentions = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return scan::contains(title, word); });
  };
  if (mentions({"sources"})) return "sources";
  if (section.on_first_page || mentions({"why", "in figures", "each speed", "best clusters", "frontier"}))
    return "answer";
  return mentions({"cost", "price", "deciding", "worth", "bill of"}) ? "cost" : "speed";
}

// The page has the scenario itself, and a drawing of every cluster.
bool is_shown_otherwise(const Section& section) {
  return section.title == "The scenario, resolved" ||
         std::ranges::any_of(section.blocks, [](const Block& it) { return std::holds_alternative<ClusterChart>(it); });
}

Json prices_json(const std::string& name, const std::vector<BillItem>& bill, double rent) {
  Json items = Json::array();
  double total = 0;
  for (const BillItem& item : bill) {
    total += item.usd();
    const bool matters = item.kind == PartKind::server || item.kind == PartKind::network_switch;
    if (!matters || item.usd() <= 0) continue;
    items.push_back({{"item", item.item}, {"description", item.description}, {"usd", item.price.usd}});
  }
  return {{"name", name}, {"total", total}, {"rent", rent}, {"items", items}};
}

}  // namespace

Json view_json(const Reply& reply) {
  const Document document = reply.document(Detail::html);
  Json sections = Json::array();
  const auto add = [&](const Section& section, const char* tab) {
    const std::string html = render_html_section(section);
    if (!html.empty()) sections.push_back({{"tab", tab}, {"title", section.title}, {"html", html}});
  };
  std::string leader;
  if (const auto* comparison = std::get_if<Comparison>(&reply.found)) {
    add(at_a_glance(*comparison), "glance");
    for (const Section& section : cluster_drawings(*comparison).sections) add(section, "clusters");
    leader = comparison->results[comparison->verdict.advice.choice.value_or(comparison->verdict.fastest)].name();
  } else if (!reply.results().empty()) {
    for (const Section& section : cluster_drawing(reply.results().front()).sections) add(section, "clusters");
  }
  const bool is_one_page = reply.results().empty() || std::holds_alternative<PlanRanking>(reply.found);
  for (const Section& section : document.sections) {
    if (!is_shown_otherwise(section)) add(section, is_one_page ? "answer" : tab_of(section));
  }
  Json prices = Json::array();
  for (const Result& result : reply.results()) {
    const CostResult& cost = result.economics.cost;
    prices.push_back(prices_json(result.name(), cost.items, cost.rent.usd));
  }
  if (const auto* parts = std::get_if<command::Parts>(&reply.found)) {
    prices.push_back(prices_json(parts->scenario.name, parts->bill.items, 0));
  }
  return {{"title", document.title},
          {"subtitle", document.subtitle},
          {"verdict", document.verdict},
          {"reason", document.reason},
          {"leader", leader},
          {"figures", render_html_key_figures(document.key_figures)},
          {"warnings", document.warnings},
          {"sections", std::move(sections)},
          {"prices", std::move(prices)}};
}

}  // namespace rackcast::serve
