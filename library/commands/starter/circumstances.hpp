#pragma once

#include <optional>
#include <string>
#include <vector>

#include "library/commands/measuring.hpp"
#include "library/commands/starter/drafting.hpp"

namespace rackcast::command {

// What ran, and where: from the scenario that the user names, from the job's and the cluster's own files, or from both.
class Circumstances {
 public:
  // Throws InputError, and does so before any fit for whatever would stop the prediction.
  Circumstances(const EvidenceChoice& choice, const Context& context);

  const std::optional<Scenario>& ran() const { return ran_; }
  const std::vector<std::string>& timed_paths() const { return timed_paths_; }
  // They give the same bytes again, even of a pipe.
  const SharedFiles& files() const { return files_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  // The job at the size that was asked for, with its plans as variants; empty where none was.
  const std::string& to_predict() const { return to_predict_; }

 private:
  void describe_run(const UsersFiles& users, StarterChoices choices, const LoadOptions& load);
  void describe_prediction(const UsersFiles& users, const StarterChoices& choices, LoadOptions load);
  void warn(const std::string& warning);
  void warn_of_guessed_network(const Drafted& drafted);

  SharedFiles files_;
  std::optional<Scenario> site_, ran_;
  std::vector<std::string> timed_paths_, warnings_;
  std::string to_predict_;
};

}  // namespace rackcast::command
