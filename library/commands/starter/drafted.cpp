#include "library/commands/starter/drafted.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "library/commands/starter/job_size.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/schema/overrides.hpp"

namespace rackcast::command {
namespace {

std::string question_text(const OpenQuestion& question) {
  if (question.key == "workload") return question.reason;
  const std::string unknown = fmt::format("{} is not known, as {}", question.key, question.reason);
  return question.key == "workload.plan" ? unknown : fmt::format("{}; --set {}=VALUE gives it", unknown, question.key);
}

}  // namespace

bool is_essential(const std::string& key) {
  return is_within(key, "workload.model") || key == "workload.sequence_length" || key == "workload.global_batch" ||
         key.ends_with(".node.gpu");
}

std::vector<OpenQuestion> Drafted::blocking() const {
  std::vector<OpenQuestion> open = questions;
  std::erase_if(open, [&](const OpenQuestion& question) {
    const bool hinted = !draft.value(question.key).is_null() && std::ranges::count(guessed, question.key) == 0;
    return hinted || !is_essential(question.key);
  });
  return open;
}

std::vector<std::string> Drafted::remarks() const {
  std::vector<std::string> lines;
  lines.reserve(questions.size() + unmodelled.size() + warnings.size());
  for (const OpenQuestion& question : questions) {
    lines.push_back((question.place.empty() ? "" : question.place + ": ") + question_text(question));
  }
  for (const Unmodelled& setting : unmodelled) {
    lines.push_back(fmt::format("{}: not modelled: {}{}{}", setting.place, setting.setting,
                                setting.value.empty() ? "" : " = " + setting.value,
                                setting.instead.empty() ? "" : "; " + setting.instead));
  }
  lines.insert(lines.end(), warnings.begin(), warnings.end());
  return lines;
}

void add_plan_variants(Drafted& drafted, bool logged, bool search) {
  Draft& draft = drafted.draft;
  const std::string stated = logged ? "Logged plan" : "Stated plan";
  if (!search) {
    draft.add_variant(stated, Json::object());
    draft.add_variant("Best plan", Json{{"workload", {{"plan", "auto"}}}});
    return;
  }
  Json own{{"plan", draft.value("workload.plan")}};
  // The search keeps a batch that was given, even where the files' plan needs a larger one.
  if (Draft raised = draft; fit_batch(raised, drafted.job_gpus)) {
    own["global_batch"] = raised.value("workload.global_batch");
    drafted.warnings.push_back(fmt::format("the {} runs a batch of {}, since its replicas cannot share a smaller one",
                                           scan::lower(stated), own["global_batch"].dump()));
  }
  draft.set("workload.plan", "auto", "given with --search");
  draft.add_variant("Best plan", Json::object());
  draft.add_variant(stated, Json{{"workload", own}});
}

}  // namespace rackcast::command
