#include "tools/report/views/assumptions_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/study/result_json.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

using AssumptionRows = std::vector<std::vector<Cell>>;

std::string catalog_source(std::string_view section, const std::string& name) {
  const CatalogEntry* entry = find_in_catalog(section, name);
  if (entry == nullptr) return "The scenario";
  return entry->source + (entry->estimates.empty() ? "" : ". Estimated: " + join_words(entry->estimates));
}

void add_processor_assumption(AssumptionRows& rows, const Cluster& cluster) {
  const Gpu& gpu = cluster.node.gpu;
  rows.push_back(
      {capitalised(processor_noun(cluster)),
       fmt::format("{}: {} in 16 bits, {} at {}, {}", gpu.name, format_flop_rate(std::max(gpu.bf16, gpu.fp16)),
                   format_bytes(gpu.memory), format_rate(gpu.memory_rate), format_power(gpu.power)),
       catalog_source("gpus", gpu.name)});
}

void add_hardware_assumptions(AssumptionRows& rows, const Scenario& scenario) {
  const Machine machine = machine_of(scenario);
  for (const NodeGroup& group : machine.groups) add_processor_assumption(rows, {.node = group.node});
  const Cluster cluster = machine.cabled_as();
  if (!cluster.has_fabric()) return;
  constexpr std::array routings{"adaptive routing", "ECMP", "static routing", "packet spraying"};
  rows.push_back({"Fabric",
                  fmt::format("{}; {}-port switches, {}", describe_fabric(scenario), cluster.fabric.switch_ports,
                              routings.at(static_cast<std::size_t>(cluster.fabric.routing))),
                  catalog_source("technologies", cluster.fabric.technology.name)});
}

std::string price_source(const Price& price) {
  if (price.basis == PriceBasis::quote)
    return price.source.starts_with("cost.quote") ? "Your quote's total, divided as the catalog's prices are"
                                                  : "Your quote";
  std::string source = price.source + (price.date.empty() ? "" : " (" + price.date + ")");
  if (price.basis == PriceBasis::published) return source;
  return source.empty() ? "An estimate" : "An estimate: " + source;
}

void add_cost_assumptions(AssumptionRows& rows, const CostResult& cost, const std::string& processor) {
  const CostSettings& settings = cost.settings;
  if (!settings.owned) {
    rows.push_back(
        {"Price", fmt::format("Rent at {} a {}-hour", format_usd(cost.rent.usd), processor), price_source(cost.rent)});
    return;
  }
  const OwnershipTerms& terms = settings.ownership;
  rows.push_back({"Ownership",
                  fmt::format("{:g} years, in use {} of the time; capital at {} a year; power at {} a kWh, PUE {:g}",
                              terms.years, format_share(settings.utilization), format_share(terms.cost_of_capital),
                              format_usd(terms.usd_per_kwh), terms.pue),
                  "The scenario, or else the defaults in docs/cost.md"});
  for (const BillItem& item : cost.items) {
    if (item.kind == PartKind::spares) continue;  // a share of the others, not a price
    rows.push_back({"Price", item.description + ": " + format_usd(item.price.usd), price_source(item.price)});
  }
}

AssumptionRows assumptions_of(const Result& result) {
  AssumptionRows rows = view_result(result).assumptions;
  add_hardware_assumptions(rows, result.scenario);
  rows.push_back({"Calibration", "Sustained rates, latencies and overheads",
                  result.scenario.own_profile ? "Your own profile, over the shipped one"
                                              : "The shipped profile; rackcast validate shows its errors"});
  add_cost_assumptions(rows, result.economics.cost, processor_noun(result.scenario.cluster));
  return rows;
}

}  // namespace

std::vector<Cell> model_assumption(const Transformer& model) {
  return {"Model",
          fmt::format("{}{} parameters, {} layers of width {}", model.name.empty() ? "" : model.name + ": ",
                      format_large(total_parameters(model)), model.layers, format_count(model.hidden)),
          catalog_source("models", model.name)};
}

void open_resolved_scenarios(Document& document) {
  document.section("The scenario, resolved", Audience::html_only);
  document.add(Paragraph{"Saved as a file and given to rackcast run, this gives the same figures.", Tone::faint});
}

void add_assumptions(Document& document, std::span<const Result> results) {
  Table table{.columns = {{}, {"Assumed"}, {"Source"}}};
  for (const Result& result : results) {
    for (std::vector<Cell>& row : assumptions_of(result)) {
      if (std::ranges::any_of(table.rows, [&](const auto& known) { return known[1].text == row[1].text; })) continue;
      row.resize(3);
      row[0].tone = Tone::strong;
      row[2].tone = Tone::faint;
      const auto last_alike = std::find_if(table.rows.rbegin(), table.rows.rend(),
                                           [&](const auto& known) { return known[0].text == row[0].text; });
      table.rows.insert(last_alike == table.rows.rend() ? table.rows.end() : last_alike.base(), std::move(row));
    }
  }
  for (std::size_t i = table.rows.size(); i-- > 1;) {
    if (table.rows[i][0].text == table.rows[i - 1][0].text) table.rows[i][0] = {};
  }
  document.section("Assumptions and sources", Audience::html_only);
  document.add(
      Paragraph{"A source is that of the catalog's entry; the scenario may have overridden its figures.", Tone::faint});
  document.add(std::move(table));

  open_resolved_scenarios(document);
  for (const Result& result : results) {
    document.add(CodeBlock{result.name(), json_text(scenario_json(result.scenario)), true});
  }
}

}  // namespace rackcast
