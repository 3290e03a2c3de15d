#include "tools/cli/commands.hpp"
#include "tools/cli/context_of.hpp"

namespace rackcast {

Answer perform_inspect(const Options& options) { return answer_to("inspect", options); }
Answer perform_validate(const Options& options) { return answer_to("validate", options); }
Answer perform_calibrate(const Options& options) { return answer_to("calibrate", options); }

}  // namespace rackcast
