#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "tools/ask/question.hpp"

namespace rackcast::python {

// A reply that outlives its call, so that its report costs nothing until someone looks. Any thread may use it.
class KeptReply {
 public:
  // Returns the JSON.
  std::string fill(const Question& question, const command::Context& context);

  // `form` is "headline", "text", "csv", "table", "html", "html-at-once" (which simulates no timeline) or "timeline".
  std::string render(const std::string& form, const command::Context& context);

  // The command that shards were made for, once they are merged.
  std::string merged_command();

 private:
  std::mutex guard_;
  std::optional<Reply> reply_;
};

}  // namespace rackcast::python
