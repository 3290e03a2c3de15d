#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/import/trainers/job_file.hpp"

namespace rackcast {

// Gathers the settings that a trainer prints at its start, under that trainer's own names. The first value counts.
class TrainingSettings {
 public:
  explicit TrainingSettings(std::string file) : file_(std::move(file)) {}

  // Every line in turn, so that each setting knows its place.
  void read_line(std::string_view line);
  // "megatron", "nemo" or "torchtitan"; empty until a line has shown which.
  const std::string& trainer() const { return trainer_; }
  // Whether the list of settings came to its end.
  bool is_whole() const { return whole_; }
  int total_steps() const;
  // `batch` is what the step lines show, or 0.
  trainers::JobFile job(std::string_view trainer, int batch) const;

 private:
  void read_megatron_line(std::string_view line);
  void read_nemo_line(std::string_view line);
  void read_torchtitan_line(std::string_view line);
  void read_torchtitan_mesh(std::string_view line);
  void set(trainers::Settings& settings, std::string_view name, std::string_view value, std::string_view written = {});
  void set_number(trainers::Settings& settings, std::string_view name, std::string_view line, std::string_view label);
  std::string place() const;

  std::string file_;
  int line_ = 0;
  std::string trainer_;
  bool whole_ = false;
  trainers::Settings megatron_, nemo_, torchtitan_;
  std::vector<trainers::JobPart> traced_;  // from the command that a shell echoed
};

}  // namespace rackcast
