#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/compute/precision.hpp"
#include "models/layers/transformer.hpp"
#include "models/training/plan.hpp"
#include "scenarios/import/trainers/job_file.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

struct TimedStep {
  std::int64_t step = 0;
  Seconds time;  // the mean of the steps since the one before, where not every step is logged
};

// What a log tells of its job. Counts are zero, and the rest empty, where it does not.
struct LoggedJob {
  int gpus = 0;
  std::string gpu;       // as the driver names it
  std::string software;  // as a scenario names it
  int global_batch = 0;
  int sequence_length = 0;
  std::optional<Precision> precision;
  PlanRequest plan;  // what the log states is `stated`; the rest is `usual`
  std::optional<Transformer> model;
  std::string model_trouble;   // why a model that the log states could not be read, or is not the one that it trained
  int layers = 0, hidden = 0;  // as stated, also of such a model
  bool excerpt = false;        // it has only some of the trainer's list of arguments
  Statements statements;       // all of the above and the rest, in a scenario's keys
};

struct TrainingLog {
  std::string trainer;  // "megatron", "nemo" or "torchtitan"
  std::vector<TimedStep> steps;
  Seconds step_time;  // the median without the first timed step, which pays for start-up
  Bytes peak_memory;  // the most that any rank reports: allocated for Megatron, reserved for torchtitan
  LoggedJob job;
  trainers::JobFile settings;
  std::vector<std::string> warnings;
};

// Nothing where the text is no trainer's log; InputError where it is one but times no step after the warm-up.
std::optional<TrainingLog> read_training_log(std::string_view text, const std::string& file);

// The settings in a log that times no step. Nothing unless it lists them to their end.
std::optional<trainers::JobFile> read_logged_settings(std::string_view text, const std::string& file);

}  // namespace rackcast
