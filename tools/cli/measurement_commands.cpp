#include <nlohmann/json.hpp>

#include "scenarios/study/result_json.hpp"
#include "tools/cli/calibration_commands.hpp"
#include "tools/cli/commands.hpp"
#include "tools/report/inspect_view.hpp"

namespace rackcast {

Answer perform_inspect(const Options& options) {
  const Inspection inspection = inspect(options.arguments[0]);
  Answer answer;
  if (options.json) answer.json = json_text(inspection_json(inspection));
  if (options.wants_document()) answer.document = inspect_view(inspection);
  return answer;
}

}  // namespace rackcast
