#pragma once

#include "library/commands/starter.hpp"
#include "library/commands/starter/drafted.hpp"
#include "library/commands/starter/users_files.hpp"

namespace rackcast::command {

// A draft is of the job at the size that is asked for, or of the job as it ran, on a cluster of one kind of node that
// holds it.
enum class DraftOf { what_is_asked, what_ran };

// Overrides win over flags, flags over a cluster's files, and those over a job's. The cluster and the costs of `site`,
// if there is one, stand in place of the files'. Throws InputError, naming the user's file where one is at fault.
Drafted draft_scenario(const UsersFiles& files, const StarterChoices& choices, const LoadOptions& load,
                       const Scenario* site = nullptr, DraftOf purpose = DraftOf::what_is_asked);

}  // namespace rackcast::command
