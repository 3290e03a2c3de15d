#include "library/commands/measuring.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/context_of.hpp"
#include "tools/report/views/calibration_views.hpp"
#include "tools/report/views/inspect_view.hpp"

namespace rackcast {
namespace {

command::EvidenceChoice evidence_of(const Options& options) {
  return {options.arguments, options.scenario, options.families, options.without_families, options.from_priors};
}

}  // namespace

Answer perform_inspect(const Options& options) {
  const Inspection inspection = command::inspect(options.arguments[0], context_of(options));
  Answer answer;
  if (options.json) answer.json = command::json_of(inspection);
  if (options.wants_document()) answer.document = inspect_view(inspection);
  return answer;
}

Answer perform_validate(const Options& options) {
  const Validation validation = command::validate(evidence_of(options), options.cross_validate, context_of(options));
  return {validation_view(validation), command::json_of(validation)};
}

Answer perform_calibrate(const Options& options) {
  const Calibration calibration = command::calibrate(evidence_of(options), options.output, context_of(options));
  return {calibration_view(calibration, options.output), command::json_of(calibration)};
}

}  // namespace rackcast
