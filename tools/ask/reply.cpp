#include "tools/ask/reply.hpp"

#include <algorithm>

#include "scenarios/import/price_sheet.hpp"
#include "sim/error.hpp"
#include "tools/report/render.hpp"
#include "tools/report/views/calibrated_view.hpp"
#include "tools/report/views/calibration_views.hpp"
#include "tools/report/views/catalog_view.hpp"
#include "tools/report/views/inspect_view.hpp"
#include "tools/report/views/time_view.hpp"
#include "tools/report/views/workloads/trace_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

Document examples_view(const std::vector<command::ExampleLine>& lines) {
  Table table{.columns = {{"Example", "name"}, {"Command", "command"}, {"Question", "title"}}};
  for (const command::ExampleLine& line : lines) table.rows.push_back({line.name, line.command, line.title});
  Document document;
  document.add(std::move(table));
  document.add(
      Paragraph{"To answer one: rackcast COMMAND EXAMPLE. To make it your own: rackcast examples EXAMPLE > mine.json",
                Tone::faint});
  return document;
}

struct ViewOfFound {
  std::string subject;
  Detail detail;

  Document operator()(const Result& result) const { return run_view(result, detail); }
  Document operator()(const Comparison& comparison) const { return comparison_view(subject, comparison, detail); }
  Document operator()(const PlanRanking& ranking) const { return ranking_view(ranking, detail); }
  Document operator()(const Sweep& sweep) const { return sweep_view(sweep); }
  Document operator()(const Design& design) const { return design_view(design, detail); }
  Document operator()(const command::Parts& parts) const { return bill_view(parts.scenario, parts.bill); }
  Document operator()(const command::Export& made) const { return export_view(made.name, made.prefix, made.trace); }
  Document operator()(const Inspection& inspection) const { return inspect_view(inspection); }
  Document operator()(const command::Calibrated& made) const {
    Document fit = calibration_view(made.calibration, subject);
    if (!made.prediction) return fit;
    return calibrated_view(made.name, *made.prediction, std::move(fit), detail);
  }
  Document operator()(const Validation& validation) const { return validation_view(validation); }
  Document operator()(const command::CatalogListing& list) const { return catalog_view(list.entries, list.named); }
  Document operator()(const std::vector<command::ExampleLine>& lines) const { return examples_view(lines); }
  Document operator()(const StudyShard& part) const {
    return {.verdict =
                "This is shard " + part.shard.text() + ", which has no answer until it is merged with the rest."};
  }
};

void require_saved_figures(const Design& design) {
  const auto lacks_them = [](const DesignPoint& point) { return point.saved && point.saved->figures.empty(); };
  if (std::ranges::none_of(design.points, lacks_them)) return;
  refuse("--csv", "", "shards that the C++ library wrote hold no table",
         "use --json, or run the shards with the program");
}

void give_timeline(Result& result, const command::Context& context) {
  const Timeline* own = view_result(result).timeline;
  if (own == nullptr || !own->tracks.empty()) return;
  Result timed = result;
  command::record_timeline(timed, context);
  const Timeline* recorded = view_result(timed).timeline;
  // Only the timeline is taken, since the second outcome lacks what the search found. It lies within `result`.
  if (recorded != nullptr) *const_cast<Timeline*>(own) = *recorded;  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

void give_timeline(Comparison& comparison, const command::Context& context) {
  if (comparison.groups.empty()) give_timeline(comparison.results[comparison.verdict.fastest], context);
  for (ComparisonGroup& group : comparison.groups) {
    give_timeline(group.comparison.results[group.comparison.verdict.fastest], context);
  }
}

}  // namespace

std::string Reply::json() const {
  return std::visit([](const auto& answer) { return command::json_of(answer); }, found);
}

Document Reply::document(Detail detail) const {
  Document view = std::visit(ViewOfFound{subject, detail}, found);
  if (!variants_remark.empty()) {
    view.section("Variants", Audience::text_only);
    view.add(Paragraph{variants_remark});
  }
  return view;
}

std::string Reply::csv() const {
  if (const auto* parts = std::get_if<command::Parts>(&found)) return write_price_sheet(parts->bill);
  if (const auto* sweep = std::get_if<Sweep>(&found)) {
    std::string table;
    write_sweep_csv(*sweep, [&](std::string_view piece) { table += piece; });
    return table;
  }
  if (const auto* design = std::get_if<Design>(&found)) require_saved_figures(*design);
  return render_csv(document(Detail::text));
}

bool Reply::has_own_csv() const {
  return std::holds_alternative<command::Parts>(found) || std::holds_alternative<Sweep>(found) ||
         std::holds_alternative<Design>(found);
}

std::string Reply::trace() const {
  if (results().empty()) refuse("--timeline", "", "this answer has no timeline", "ask run, compare, plan or design");
  return trace_of(results());
}

bool Reply::complete() const {
  if (const auto* sweep = std::get_if<Sweep>(&found)) return sweep->complete;
  if (const auto* part = std::get_if<StudyShard>(&found)) return part->complete();
  const auto* design = std::get_if<Design>(&found);
  return design == nullptr || design->complete;
}

std::span<const Result> Reply::results() const {
  if (const auto* result = std::get_if<Result>(&found)) return {result, 1};
  if (const auto* comparison = std::get_if<Comparison>(&found)) return comparison->results;
  if (const auto* ranking = std::get_if<PlanRanking>(&found)) return {ranking->results.data(), 1};
  if (const auto* design = std::get_if<Design>(&found)) return {&design->points.front().result, 1};
  return {};
}

void Reply::add_timeline(command::Context context) {
  context.record_timeline = true;
  if (auto* result = std::get_if<Result>(&found)) give_timeline(*result, context);
  if (auto* comparison = std::get_if<Comparison>(&found)) give_timeline(*comparison, context);
  if (auto* ranking = std::get_if<PlanRanking>(&found)) give_timeline(ranking->results.front(), context);
  if (auto* design = std::get_if<Design>(&found)) give_timeline(design->points.front().result, context);
}

}  // namespace rackcast
