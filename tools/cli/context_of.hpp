#pragma once

#include "tools/ask/question.hpp"
#include "tools/cli/answer.hpp"
#include "tools/cli/options.hpp"

namespace rackcast {

// The flags that the commands share, as the library takes them.
command::Context context_of(const Options& options);
command::StarterChoices starter_choices_of(const Options& options);
// The command's arguments and its own flags, likewise.
Question question_of(const std::string& name, const Options& options);
// Those forms of the reply that the flags ask for.
Answer answer_of(const Reply& reply, const Options& options);
// All three, for a command that needs nothing between them.
Answer answer_to(const std::string& name, const Options& options);

}  // namespace rackcast
