#pragma once

#include <string>
#include <vector>

#include "library/commands/starter.hpp"
#include "library/commands/starter/draft.hpp"
#include "library/commands/starter/users_files.hpp"

namespace rackcast::command {

// A scenario from a user's files and flags, with all that the user must know of it.
struct Drafted {
  Draft draft;
  std::vector<Unmodelled> unmodelled;
  std::vector<OpenQuestion> questions;  // that no flag answers
  std::vector<std::string> warnings;
  // Keys that no prediction can do without, and that nothing states. The draft holds their usual values.
  std::vector<std::string> guessed;
  int gpus_that_ran = 0;  // 0 where nothing says
  int job_gpus = 0;       // on which the draft runs it
  bool states_plan = false;
  bool assumes_tokens = false;

  // The questions without whose answer no prediction is of this job.
  std::vector<OpenQuestion> blocking() const;
  // A sentence for each question, each setting that is not modelled, and each warning.
  std::vector<std::string> remarks() const;
};

// A draft is of the job at the size that is asked for, or of the job as it ran, on a cluster of one kind of node that
// holds it.
enum class DraftOf { what_is_asked, what_ran };

// Overrides win over flags, flags over a cluster's files, and those over a job's. The cluster and the costs of `site`,
// if there is one, stand in place of the files'. Throws InputError, naming the user's file where one is at fault.
Drafted draft_scenario(const UsersFiles& files, const StarterChoices& choices, const LoadOptions& load,
                       const Scenario* site = nullptr, DraftOf purpose = DraftOf::what_is_asked);

// Whether a scenario cannot run until the key is stated.
bool is_essential(const std::string& key);

// Of a job with a stated plan: that plan and the best one, as variants. `search` makes the best one the base.
void add_plan_variants(Drafted& drafted, bool logged, bool search);

}  // namespace rackcast::command
