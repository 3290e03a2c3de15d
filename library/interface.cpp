// The public header must come after calibrate's, which have a `Source` of their own.
#include <atomic>
#include <nlohmann/json.hpp>
#include <utility>

#include "library/commands/job_arrays.hpp"
#include "library/commands/measuring.hpp"
#include "library/commands/reference.hpp"
#include "library/commands/scenario_input.hpp"
#include "library/commands/starter.hpp"
#include "library/commands/studies.hpp"
#include "rackcast/rackcast.hpp"
#include "scenarios/import/price_sheet.hpp"
#include "scenarios/io/encoding.hpp"
#include "scenarios/schema/schema.hpp"
#include "scenarios/study/result_json.hpp"
#include "sim/error.hpp"

namespace rackcast::inline v1 {
namespace {

using command::Context;
using command::json_of;

constexpr Bytes largest_file_read_back = gibibytes(2);

template <class Work>
auto blaming_input(Work work) try {
  return work();
} catch (const InputError& error) {
  throw ScenarioError(error.what());
}

Context context_of(const CommandFlags& flags, SharedFiles files) {
  if (flags.threads < 0) {
    refuse("threads", std::to_string(flags.threads), "it is negative", "give a count, or 0 for one for each core");
  }
  return {.load = {flags.sets, flags.seed, flags.profile, std::move(files)},
          .variant = flags.variant,
          .every_rank = flags.every_rank,
          .control = {flags.threads},
          .network = command::network_named(flags.network)};
}

Context context_of(const Request& request) {
  return context_of(
      {.sets = request.sets, .profile = request.profile, .threads = request.threads, .every_rank = request.every_rank},
      system_files());
}

ScenarioFile open_file(const Source& source, const Context& context) {
  if (!source.text) return ScenarioFile::load(source.path, context.load);
  return ScenarioFile::parse(decode_text(*source.text, source.path), source.path, context.load);
}

ScenarioFile open_file_or_example(const Source& source, const Context& context) {
  return source.text ? open_file(source, context) : command::open_scenario(source.path, context);
}

template <class Open>
std::vector<ScenarioFile> open_all(const std::vector<Source>& sources, const Context& context, Open open) {
  std::vector<ScenarioFile> files;
  files.reserve(sources.size());
  for (const Source& source : sources) files.push_back(open(source, context));
  return files;
}

command::StarterChoices choices_of(const InitFlags& flags) {
  return {flags.model,        flags.gpu,    flags.gpus, flags.gpus_per_node, flags.technology, flags.sequence_length,
          flags.global_batch, flags.tokens, flags.from, flags.nodes,         flags.search,     flags.output};
}

command::EvidenceChoice choice_of(const MeasurementFlags& flags) {
  return {flags.files,       flags.scenario,
          flags.families,    flags.without_families,
          flags.from_priors, choices_of(flags.described)};
}

std::optional<double> figure_in(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_number() ? std::optional(found->get<double>()) : std::nullopt;
}

// The figures come from the JSON, so that the two cannot disagree.
Prediction prediction_of(const Result& result) {
  const Json json = result_json(result);
  const Json cost = json.value("cost", Json::object());
  return {.name = result.name(),
          .plan = result.summary.plan,
          .fits = result.summary.fits,
          .step_time_s = figure_in(json, "step_time_s"),
          .tokens_per_s = figure_in(json, json.contains("tokens_per_s") ? "tokens_per_s" : "output_tokens_per_s"),
          .run_time_s = figure_in(json, "run_time_s"),
          .usd_per_hour = result.economics.cost.usd_per_hour,
          .usd_per_million_tokens = figure_in(cost, "usd_per_million_tokens"),
          .run_usd = figure_in(cost, "run_usd"),
          .capital_usd = figure_in(cost, "capital_usd"),
          .warnings = result.warnings,
          .json = json_text(json)};
}

}  // namespace

Source Source::from_file(std::string path) { return {std::move(path), std::nullopt}; }

Source Source::from_text(std::string text, std::string path) { return {std::move(path), std::move(text)}; }

Prediction predict(const Source& source, const Request& request) {
  return blaming_input([&] {
    // One scenario takes one thread, whatever the request says.
    const Context context = context_of(Request{request.sets, request.profile, 1, request.every_rank});
    return prediction_of(command::run(open_file(source, context), context));
  });
}

Ranking rank_variants(const std::vector<Source>& sources, const Request& request) {
  const Comparison comparison = blaming_input([&] {
    const Context context = context_of(request);
    return command::compare(open_all(sources, context, open_file), context);
  });
  Ranking ranking{.fastest = comparison.verdict.fastest,
                  .cheapest = comparison.verdict.cheapest,
                  .too_close_to_call = comparison.verdict.too_close_to_call,
                  .reason = comparison.verdict.reason(),
                  .json = json_of(comparison),
                  .has_winner = comparison.verdict.has_winner};
  for (const Result& result : comparison.results) ranking.predictions.push_back(prediction_of(result));
  return ranking;
}

struct Workspace::Store {
  SharedFiles files;
};

Workspace::Workspace() : store_(std::make_shared<Store>(Store{system_files()})) {}

Workspace Workspace::within(const std::string& folder) {
  Workspace workspace;
  workspace.store_ = std::make_shared<Store>(blaming_input([&] { return Store{folder_files(folder)}; }));
  return workspace;
}

Workspace Workspace::in_memory(const std::map<std::string, std::string>& contents) {
  Workspace workspace;
  workspace.store_ = std::make_shared<Store>(blaming_input([&] { return Store{memory_files(contents)}; }));
  return workspace;
}

std::string Workspace::read(const std::string& path) const {
  return blaming_input([&] { return store_->files->read_bytes(path, largest_file_read_back); });
}

Commands::Commands(Workspace workspace, Watcher watcher)
    : workspace_(std::move(workspace)), watcher_(std::move(watcher)) {}

// A cancelled command may come back with part of an answer, or with the lack of one as its complaint.
template <class Work>
std::string Commands::answer(const CommandFlags& flags, Work work) const {
  std::atomic<bool> cancelled = false;
  try {
    Context context = context_of(flags, workspace_.store_->files);
    context.control.progress = watcher_.progress;
    if (watcher_.cancelled) {
      context.control.cancelled = [&] {
        if (!cancelled && watcher_.cancelled()) cancelled = true;
        return cancelled.load();
      };
    }
    std::string text = work(context);
    if (!cancelled) return text;
  } catch (const InputError& error) {
    if (!cancelled) throw ScenarioError(error.what());
  } catch (const StudyCancelled& stopped) {
    throw CommandCancelled(stopped.what());
  }
  throw CommandCancelled(StudyCancelled().what());
}

std::string Commands::run(const Source& source, const CommandFlags& flags) const {
  return answer(flags, [&](const Context& context) {
    return json_of(command::run(open_file_or_example(source, context), context));
  });
}

std::string Commands::compare(const std::vector<Source>& sources, const CommandFlags& flags) const {
  return answer(flags, [&](const Context& context) {
    return json_of(command::compare(open_all(sources, context, open_file_or_example), context));
  });
}

std::string Commands::plan(const Source& source, const CommandFlags& flags, int top) const {
  return answer(flags, [&](const Context& context) {
    return json_of(command::plan(open_file_or_example(source, context), top, context));
  });
}

std::string Commands::sweep(const Source& source, const CommandFlags& flags, const SweepFlags& part) const {
  return answer(flags, [&](const Context& context) {
    const Shard shard = part.shard.empty() ? Shard{} : parse_shard(part.shard);
    const Sweep points = command::sweep(open_file_or_example(source, context), shard, part.progress_file, context);
    std::string json = json_of(points);
    // A command that was cancelled hands nothing back, however late that was.
    if (!context.control.cancelled || !context.control.cancelled()) discard_progress(points);
    return json;
  });
}

std::string Commands::merge(const std::vector<std::string>& shard_files) const {
  return answer({}, [&](const Context& context) {
    const auto merged = command::merge(shard_files, context);
    if (const auto* points = std::get_if<Sweep>(&merged)) return json_of(*points);
    const auto& study = std::get<command::GatheredStudy>(merged);
    if (study.name == "design") return json_of(command::design(study.files.front(), study.context));
    if (study.name == "run") return json_of(command::run(study.files.front(), study.context));
    return json_of(command::compare(study.files, study.context));
  });
}

std::string Commands::shard(const std::string& name, const std::vector<Source>& sources, const std::string& part,
                            const CommandFlags& flags) const {
  return answer(flags, [&](const Context& context) {
    return json_of(command::shard(name, open_all(sources, context, open_file_or_example), parse_shard(part), context));
  });
}

std::string Commands::design(const Source& source, const CommandFlags& flags) const {
  return answer(flags, [&](const Context& context) {
    return json_of(command::design(open_file_or_example(source, context), context));
  });
}

std::string Commands::parts(const Source& source, const CommandFlags& flags) const {
  return answer(flags, [&](const Context& context) {
    return json_of(command::parts(open_file_or_example(source, context), context));
  });
}

std::string Commands::price_sheet(const Source& source, const CommandFlags& flags) const {
  return answer(flags, [&](const Context& context) {
    return write_price_sheet(command::parts(open_file_or_example(source, context), context).bill);
  });
}

std::string Commands::export_trace(const Source& source, const std::string& prefix, const CommandFlags& flags) const {
  return answer(flags, [&](const Context& context) {
    return json_of(command::export_trace(open_file_or_example(source, context), prefix, context));
  });
}

std::string Commands::inspect(const std::string& path) const {
  return answer({}, [&](const Context& context) { return json_of(command::inspect(path, context)); });
}

std::string Commands::calibrate(const MeasurementFlags& measurements, const std::string& output,
                                const CommandFlags& flags) const {
  return answer(flags, [&](const Context& context) {
    return json_of(command::calibrate(choice_of(measurements), output, context));
  });
}

std::string Commands::validate(const MeasurementFlags& measurements, const std::string& cross_validate,
                               const CommandFlags& flags) const {
  return answer(flags, [&](const Context& context) {
    return json_of(command::validate(choice_of(measurements), cross_validate, context));
  });
}

std::string Commands::init(const InitFlags& flags) const {
  return answer({.sets = flags.sets},
                [&](const Context& context) { return command::init(choices_of(flags), context); });
}

std::string Commands::catalog(const std::string& name) {
  return blaming_input([&] { return json_of(command::catalog(name)); });
}

std::string Commands::examples() { return json_of(command::examples()); }

std::string Commands::example(const std::string& name) {
  return blaming_input([&] { return std::string(command::find_example(name).text); });
}

std::string Commands::schema() { return scenario_schema(); }

std::string Commands::reference() { return scenario_reference(); }

const char* library_version() { return RACKCAST_VERSION; }

}  // namespace rackcast::inline v1
