#include "tools/report/views/calibrated_view.hpp"

#include <fmt/core.h>

#include <cmath>

#include "scenarios/keys/text.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

std::string plans_sentence(const Result& shown, const Result& other) {
  const double speed = (time_for_work(shown) / time_for_work(other));
  const double gap = 100 * std::abs(speed - 1);
  return fmt::format("This is the {} ({}). The {} ({}) would be {}.", scan::lower(shown.name()), shown.summary.plan,
                     scan::lower(other.name()), other.summary.plan,
                     !other.summary.fits ? "too large for the GPUs' memory"
                     : gap < 0.05        ? "as fast"
                                         : fmt::format("{:.1f}% {}", gap, speed > 1 ? "faster" : "slower"));
}

Section both_plans(const Result& shown, const Result& other) {
  return {"Both plans",
          {Paragraph{plans_sentence(shown, other)},
           figures_table({shown.name(), other.name()}, {view_result(shown), view_result(other)}, false)}};
}

}  // namespace

Document calibrated_view(const std::string& title, const Comparison& plans, Document fit, Detail detail) {
  Document document = run_view(plans.results.front(), detail);
  document.title = title + ", calibrated";
  document.warnings.insert(document.warnings.begin(), fit.warnings.begin(), fit.warnings.end());

  std::vector<Section> leading;
  if (plans.results.size() > 1) leading.push_back(both_plans(plans.results[0], plans.results[1]));
  leading.push_back({"Calibration", {Paragraph{fit.verdict + " " + fit.reason}}});
  for (Section& section : fit.sections) {
    section.title = "Calibration: " + scan::lower(section.title);
    leading.push_back(std::move(section));
  }
  document.sections.insert(document.sections.begin(), leading.begin(), leading.end());
  return document;
}

}  // namespace rackcast
