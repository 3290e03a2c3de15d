// Trainers gain settings faster than any reader learns them, so their names are a last check against silence.

#include <algorithm>

#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

constexpr std::string_view speed_words =
    "offload overlap recomput parallel quantiz cuda_graph compile sparse bucket prefetch freeze prun distill "
    "curriculum speculat";

// Of loading, saving, evaluating and logging; of other models than the trained one; or what a prediction assumes
// anyway.
constexpr std::string_view harmless_words =
    "ckpt checkpoint. save load_ _load. parallel_load dataloader eval valid log profil exp_manager run. env_vars. "
    ".ref. critic. reward "
    "_target_ overlap_param overlap_p2p no_pipeline_parallel parallel_output gradient_as_bucket_view backward_prefetch "
    "prefetch_factor precompute fp8_hybrid fp8_e4m3 recompute_method recompute_num_layers sharding_strategy";

bool has_any_word(std::string_view name, std::string_view words) {
  return std::ranges::any_of(scan::words(words), [&](std::string_view word) { return scan::contains(name, word); });
}

}  // namespace

void note_unread_settings(Draft& job, const Settings& written) {
  constexpr int most_listed = 40;
  const bool narrow = job.value("precision") == "fp8" || job.value("precision") == "fp4";
  int listed = 0;
  for (const auto& [name, setting] : written) {
    const std::string own = bare_name(name);
    const bool of_formats = has_any_word(own, "fp8 fp4 float8") && !has_any_word(own, "amax margin interval");
    if (!has_any_word(own, speed_words) && !(narrow && of_formats)) continue;
    if (setting.is_null() || is_one_of(scan::lower(setting.value), "false no off 0 0.0 1 -1 default")) continue;
    if (job.was_read(name) || has_any_word(scan::replace_all(name, "offload", ""), harmless_words)) continue;
    // Without that kind of parallelism, its options do nothing.
    const auto idle = [&](const char* words, const char* key) {
      return has_any_word(own, words) && job.value(key) == 1;
    };
    if (idle("pipeline", "plan.pipeline") || idle("context", "plan.context") || idle("expert moe", "plan.expert") ||
        idle("tensor_parallel sequence_parallel tp_comm", "plan.tensor")) {
      continue;
    }
    job.unmodelled_as(
        {scan::excerpt(setting.written, 120), scan::excerpt(setting.value), setting.place, "it is not read"});
    if (++listed == most_listed) return;
  }
}

}  // namespace rackcast::trainers
