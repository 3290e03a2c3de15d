#include "tools/ask/question.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "library/commands/scenario_input.hpp"
#include "scenarios/io/encoding.hpp"
#include "scenarios/keys/names.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

using command::Context;

const QuestionInput& only_input(const Question& question) {
  if (question.inputs.size() != 1) {
    refuse(question.command, "", fmt::format("it takes one input, and was given {}", question.inputs.size()),
           "give one; compare sets several side by side");
  }
  return question.inputs.front();
}

ScenarioFile open_input(const QuestionInput& input, const Context& context) {
  if (!input.text) return command::open_scenario(input.path, context);
  return ScenarioFile::parse(decode_text(*input.text, input.path), input.path, context.load);
}

// For the commands that take one scenario of a file.
template <class Work>
Reply ask_of_one_scenario(const Question& question, const Context& context, Work work) {
  const QuestionInput& input = only_input(question);
  const ScenarioFile file = open_input(input, context);
  Reply reply{work(file)};
  if (file.has_variants() && context.variant.empty()) {
    reply.variants_remark = fmt::format(
        "This is the file's base scenario. It also has {}: rackcast compare {} sets them "
        "side by side, and --variant NAME takes one.",
        format_counted(static_cast<std::int64_t>(file.variant_names().size()), "variant"), input.path);
  }
  return reply;
}

Reply ask_shard(const Question& question, const Context& context) {
  const Shard which = parse_shard(question.shard);
  std::vector<ScenarioFile> files;
  files.reserve(question.inputs.size());
  for (const QuestionInput& input : question.inputs) files.push_back(open_input(input, context));
  StudyShard part = command::shard(question.command, files, which, context, design_figures);
  // A report calls an example by its name.
  if (files.front().path() == question.inputs.front().path + ".json") {
    part.question.files.front().path = question.inputs.front().path;
  }
  return {std::move(part)};
}

Reply ask_run(const Question& question, const Context& context) {
  if (!question.shard.empty()) return ask_shard(question, context);
  return ask_of_one_scenario(question, context, [&](const ScenarioFile& file) { return command::run(file, context); });
}

Reply ask_compare(const Question& question, const Context& context) {
  if (!question.shard.empty()) return ask_shard(question, context);
  std::vector<ScenarioFile> files;
  std::string title;
  for (const QuestionInput& input : question.inputs) {
    files.push_back(open_input(input, context));
    title += (title.empty() ? "" : " against ") + files.back().name();
  }
  if (files.size() > 3) title = fmt::format("{} scenarios compared", files.size());
  return {command::compare(files, context), title};
}

Reply ask_plan(const Question& question, const Context& context) {
  Reply reply = ask_of_one_scenario(
      question, context, [&](const ScenarioFile& file) { return command::plan(file, question.top, context); });
  if (context.record_timeline) reply.add_timeline(context);
  return reply;
}

Reply ask_sweep(const Question& question, const Context& context) {
  const ScenarioFile file = open_input(only_input(question), context);
  const Shard shard = question.shard.empty() ? Shard{} : parse_shard(question.shard);
  const Sweep sweep = command::sweep(file, shard, question.progress_file, context);
  // The reply is the output here. Its rows outlast their file's name.
  if (!context.control.cancelled || !context.control.cancelled()) discard_progress(sweep);
  return {sweep};
}

Reply ask_merge(const Question& question, const Context& context) {
  std::vector<std::string> paths;
  paths.reserve(question.inputs.size());
  for (const QuestionInput& input : question.inputs) paths.push_back(input.path);
  if (paths.empty()) refuse("merge", "", "there is nothing to merge", "name the shards' files");
  const auto merged = command::merge(paths, context);
  if (const auto* sweep = std::get_if<Sweep>(&merged)) return {*sweep};
  const auto& study = std::get<command::GatheredStudy>(merged);
  Question again{study.name};
  for (const ScenarioFile& file : study.files) again.inputs.push_back({file.path(), file.text()});
  return ask(again, study.context);
}

Reply ask_design(const Question& question, const Context& context) {
  if (!question.shard.empty()) return ask_shard(question, context);
  Reply reply{command::design(open_input(only_input(question), context), context)};
  // What a cancelled design has found is still reported in full.
  Context unwatched = context;
  if (!reply.complete()) unwatched.control.cancelled = nullptr;
  if (context.record_timeline) reply.add_timeline(unwatched);
  return reply;
}

Reply ask_parts(const Question& question, const Context& context) {
  return ask_of_one_scenario(question, context,
                             [&](const ScenarioFile& file) { return command::parts(file, context); });
}

Reply ask_export(const Question& question, const Context& context) {
  command::check_trace_prefix(question.output);
  return {command::export_trace(open_input(only_input(question), context), question.output, context)};
}

Reply ask_inspect(const Question& question, const Context& context) {
  return {command::inspect(only_input(question).path, context)};
}

Reply ask_calibrate(const Question& question, const Context& context) {
  return {command::calibrate(question.evidence, question.output, context), question.output};
}

Reply ask_validate(const Question& question, const Context& context) {
  return {command::validate(question.evidence, question.cross_validate, context)};
}

Reply ask_catalog(const Question& question, const Context& /*context*/) {
  return {command::catalog(question.inputs.empty() ? "" : only_input(question).path)};
}

Reply ask_examples(const Question& /*question*/, const Context& /*context*/) { return {command::examples()}; }

using Asker = std::pair<std::string_view, Reply (*)(const Question&, const Context&)>;

constexpr auto askers = std::to_array<Asker>({{"run", ask_run},
                                              {"compare", ask_compare},
                                              {"plan", ask_plan},
                                              {"sweep", ask_sweep},
                                              {"merge", ask_merge},
                                              {"design", ask_design},
                                              {"parts", ask_parts},
                                              {"export", ask_export},
                                              {"inspect", ask_inspect},
                                              {"calibrate", ask_calibrate},
                                              {"validate", ask_validate},
                                              {"catalog", ask_catalog},
                                              {"examples", ask_examples}});

}  // namespace

Reply ask(const Question& question, const Context& context) {
  std::vector<std::string_view> names;
  for (const auto& [name, asker] : askers) {
    if (name == question.command) return asker(question, context);
    names.push_back(name);
  }
  refuse(question.command, "", "there is no such command", suggest_name(question.command, names));
}

}  // namespace rackcast
