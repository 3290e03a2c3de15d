#include "tools/report/views/sharing_view.hpp"

#include <fmt/core.h>

#include <utility>

namespace rackcast {
namespace {

// Less than this does not show in three digits.
constexpr double unseen_slowdown = 5e-4;

std::string sharing_sentence(const Result& result, const Sharing& sharing) {
  if (!sharing.contested) return "The neighbours use none of the job's links, so they cost it nothing.";
  const Summary& summary = result.summary;
  const std::string where = fmt::format("They share its {} links, and ask for up to {} of one link's rate.",
                                        tier_name(sharing.contested->tier), format_share(sharing.contested->others));
  const double slowdown = summary.time / sharing.alone - 1;
  if (slowdown < unseen_slowdown) {
    return fmt::format("A {} takes {}, no longer than without the neighbours. {}", summary.work,
                       format_duration(summary.time), where);
  }
  return fmt::format("A {} takes {} alone and {} among the neighbours, which is {} longer. {}", summary.work,
                     format_duration(sharing.alone), format_duration(summary.time), format_share(slowdown), where);
}

std::string neighbour_words(const Sharing::Neighbour& neighbour) {
  return neighbour.kind + (neighbour.model.empty() ? "" : " " + neighbour.model) +
         (neighbour.plan.empty() ? "" : ": " + neighbour.plan);
}

}  // namespace

void add_sharing(Document& document, const Result& result) {
  if (!result.sharing) return;
  document.section("Neighbours");
  document.add(Paragraph{sharing_sentence(result, *result.sharing)});
  Table table{.columns = {{"Name"}, {"Job"}, {"GPUs"}, {"Alone"}, {"Its load between switches"}}};
  for (const Sharing::Neighbour& neighbour : result.sharing->neighbours) {
    table.rows.push_back({neighbour.name, neighbour_words(neighbour), Cell(neighbour.gpus, Measure::count),
                          format_duration(neighbour.time) + " a " + neighbour.work,
                          neighbour.load > 0 ? Cell(neighbour.load, Measure::share) : Cell("none", Tone::faint)});
  }
  document.add(std::move(table));
}

void add_sharing_comparison(Document& document, std::span<const Result> results) {
  Table table{.columns = {{"Variant"}, {"Alone"}, {"Among them"}, {"Change"}, {"They meet on"}, {"Their load"}}};
  for (const Result& result : results) {
    if (!result.sharing) continue;
    const Sharing& sharing = *result.sharing;
    const Seconds time = result.summary.time;
    table.rows.push_back({result.name(), Cell(sharing.alone.value, Measure::seconds),
                          Cell(time.value, Measure::seconds), Cell(time / sharing.alone - 1, Measure::change),
                          sharing.contested ? Cell(tier_name(sharing.contested->tier)) : Cell("no link", Tone::faint),
                          sharing.contested ? Cell(sharing.contested->others, Measure::share) : Cell()});
  }
  if (table.rows.empty()) return;
  document.section(sharing_heading);
  document.add(std::move(table));
}

}  // namespace rackcast
