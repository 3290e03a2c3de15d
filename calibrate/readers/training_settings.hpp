#pragma once

#include <map>
#include <string>
#include <string_view>

#include "calibrate/readers/training_log.hpp"

namespace rackcast {

// The settings that a trainer prints at its start, under the names of Megatron-LM's arguments. The first value counts.
class TrainingSettings {
 public:
  void read_line(std::string_view line);
  // "megatron", "nemo" or "torchtitan"; empty until a line has shown which.
  const std::string& trainer() const { return trainer_; }
  int count(std::string_view name) const;
  LoggedJob job(std::string_view trainer) const;

 private:
  void read_megatron_line(std::string_view line);
  void read_nemo_line(std::string_view line);
  void read_torchtitan_line(std::string_view line);
  void set(std::string_view name, std::string_view value);
  void set_count(std::string_view name, int value);
  std::string_view text(std::string_view name) const;
  bool on(std::string_view name) const;
  PlanRequest plan() const;
  std::optional<Transformer> model() const;

  std::string trainer_;
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace rackcast
