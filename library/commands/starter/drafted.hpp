#pragma once

#include <string>
#include <vector>

#include "library/commands/starter/draft.hpp"
#include "scenarios/import/statements.hpp"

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

// Whether a scenario cannot run until the key is stated.
bool is_essential(const std::string& key);

// Of a job with a stated plan: that plan and the best one, as variants. `search` makes the best one the base.
void add_plan_variants(Drafted& drafted, bool logged, bool search);

}  // namespace rackcast::command
