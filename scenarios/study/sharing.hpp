#pragma once

#include "scenarios/study/result.hpp"

namespace rackcast {

// A scenario's neighbours, each timed alone on its nodes so that its traffic can be played beside the job. The job has
// the cluster's first nodes, and the neighbours its last, in their order.
class SharedFabric {
 public:
  // The profile must outlive it.
  SharedFabric(const Scenario& scenario, const Profile& profile, EvaluateOptions options);

  // For evaluating the job. Without neighbours they are those that were given.
  const EvaluateOptions& options() const { return options_; }
  // Fills in what the neighbours cost a result of `asked`, and leaves their nodes out of what it pays for.
  void add_to(Result& result, const Scenario& asked) const;

 private:
  Summary summary_alone(const Scenario& scenario) const;

  const Profile& profile_;
  EvaluateOptions options_;
  std::vector<Sharing::Neighbour> neighbours_;
  std::vector<std::string> warnings_;
  std::vector<std::string> unseen_pauses_;  // what the neighbours warn of, which bears on a job that runs on rates
};

// Adds `neighbours` and `sharing` to the JSON of a result that has any.
void add_sharing_json(Json& document, const Result& result);

}  // namespace rackcast
