#include "tools/cli/commands.hpp"
#include "tools/cli/context_of.hpp"
#include "tools/cli/job_arrays.hpp"
#include "tools/cli/progress.hpp"

namespace rackcast {

Answer perform_run(const Options& options) {
  return spreads_work(options) ? spread_work("run", options) : answer_to("run", options);
}

Answer perform_compare(const Options& options) {
  return spreads_work(options) ? spread_work("compare", options) : answer_to("compare", options);
}

Answer perform_plan(const Options& options) { return answer_to("plan", options); }
Answer perform_parts(const Options& options) { return answer_to("parts", options); }
Answer perform_export(const Options& options) { return answer_to("export", options); }

Answer perform_design(const Options& options) {
  if (spreads_work(options)) return spread_work("design", options);
  const Reply reply = ask(question_of("design", options), Progress().watching(context_of(options)));
  return answer_of(reply, options);
}

}  // namespace rackcast
