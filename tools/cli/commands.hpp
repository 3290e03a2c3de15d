#pragma once

#include "tools/cli/answer.hpp"
#include "tools/cli/options.hpp"

namespace rackcast {

Answer perform_run(const Options& options);
Answer perform_compare(const Options& options);
Answer perform_plan(const Options& options);
Answer perform_design(const Options& options);
Answer perform_parts(const Options& options);
Answer perform_export(const Options& options);

Answer perform_sweep(const Options& options);
Answer perform_merge(const Options& options);

Answer perform_inspect(const Options& options);
Answer perform_calibrate(const Options& options);
Answer perform_validate(const Options& options);

Answer perform_serve(const Options& options);

Answer perform_init(const Options& options);
Answer perform_catalog(const Options& options);
Answer perform_examples(const Options& options);
Answer perform_schema(const Options& options);
Answer perform_reference(const Options& options);
Answer perform_completion(const Options& options);

}  // namespace rackcast
