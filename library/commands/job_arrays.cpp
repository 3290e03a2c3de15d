#include "library/commands/job_arrays.hpp"

#include <fmt/core.h>

#include "library/commands/scenario_input.hpp"
#include "scenarios/study/compare.hpp"
#include "scenarios/study/spread/merge.hpp"
#include "scenarios/study/spread/pieces.hpp"

namespace rackcast::command {
namespace {

std::string network_name(NetworkChoice network) {
  if (network == NetworkChoice::usual) return "";
  return network == NetworkChoice::rates ? "rates" : "queues";
}

std::string question_fingerprint(const std::string& name, const std::vector<ScenarioFile>& files,
                                 const Context& context) {
  std::string inputs = fmt::format("{} {} {}", name, context.variant, evaluation_text(context.evaluation()));
  for (const ScenarioFile& file : files) inputs += fmt::format(" {} {}", file.name(), file.fingerprint());
  return fmt::format("{:016x}", hash_text(inputs));
}

void check_command_and_files(const std::string& name, std::size_t files) {
  if (name != "design" && name != "run" && name != "compare") {
    refuse("command", name, "its work is not split this way", "use design, run or compare; sweep has its own shards");
  }
  if (files == 0 || (files > 1 && name != "compare")) {
    refuse(name, "", fmt::format("it was given {} scenarios", files), "give one; only compare takes several");
  }
}

std::vector<Scenario> scenarios_to_replay(const std::string& name, const std::vector<ScenarioFile>& files,
                                          const Context& context) {
  return name == "run" ? std::vector{chosen_scenario(files.front(), context)} : variants_of(files);
}

GatheredStudy gathered_study(const StudyShard& whole, const std::string& first_path, Context context) {
  const ShardedQuestion& question = whole.question;
  context.load = {question.sets, question.seed, question.profile, context.load.files};
  context.variant = question.variant;
  context.every_rank = question.every_rank;
  context.findings = whole.findings;
  GatheredStudy study{question.command};
  try {
    context.network = network_named(question.network);
    check_command_and_files(question.command, question.files.size());
    for (const ShardedQuestion::File& file : question.files) {
      study.files.push_back(ScenarioFile::parse(file.text, file.path, context.load));
    }
  } catch (const InputError& error) {
    Fault fault = error.in_file(first_path).fault();
    fault.remedy += "; merge reads the files that the shards' scenario names, so run it in the folder where they ran";
    throw InputError(fault);
  }
  if (question_fingerprint(study.name, study.files, context) != whole.fingerprint) {
    throw InputError({first_path, "", "", "the shards ran with another profile, or another release of Rackcast",
                      "merge them with the same ones, or run them again"});
  }
  study.context = std::move(context);
  return study;
}

}  // namespace

void check_shards(const std::string& name, const std::vector<ScenarioFile>& files, const Context& context) {
  check_command_and_files(name, files.size());
  if (name == "design") return require_design_question(files.front());
  require_pieces(scenarios_to_replay(name, files, context));
}

StudyShard shard(const std::string& name, const std::vector<ScenarioFile>& files, Shard which, const Context& context,
                 const DescribeResult& describe) {
  check_command_and_files(name, files.size());
  StudyShard part{{name,
                   {},
                   context.load.sets,
                   context.load.seed,
                   context.load.profile,
                   context.variant,
                   network_name(context.network),
                   context.every_rank},
                  which,
                  question_fingerprint(name, files, context)};
  for (const ScenarioFile& file : files) part.question.files.push_back({file.path(), file.text()});
  if (name == "design") {
    design_shard(part, files.front(), context.evaluation(), context.control, describe);
  } else {
    evaluate_pieces(part, scenarios_to_replay(name, files, context), context.evaluation(), context.control);
  }
  return part;
}

std::variant<Sweep, GatheredStudy> merge(const std::vector<std::string>& paths, const Context& context) {
  if (context.control.cancelled && context.control.cancelled()) throw StudyCancelled();
  MergedShards merged = merge_shards(paths, context.load.files);
  if (const auto* whole = std::get_if<StudyShard>(&merged)) return gathered_study(*whole, paths.front(), context);
  // The command that is asked again reports its own progress; a sweep has only this step.
  WorkTally(context.control, 1).advance();
  return std::get<Sweep>(std::move(merged));
}

std::string json_of(const StudyShard& shard) { return study_shard_text(shard); }

}  // namespace rackcast::command
