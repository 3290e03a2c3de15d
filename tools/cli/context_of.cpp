#include "tools/cli/context_of.hpp"

#include "tools/cli/output.hpp"

namespace rackcast {

command::Context context_of(const Options& options) {
  command::Context context{.load = {.sets = options.sets, .profile = options.profile},
                           .variant = options.variant,
                           .every_rank = options.every_rank,
                           .record_timeline = !options.timeline.empty() || !options.html.empty(),
                           .control = {threads_of(options)},
                           .notice = tell_user,
                           .network = command::network_named(options.network)};
  if (!options.seed.empty()) context.load.seed = seed_of(options);
  return context;
}

command::StarterChoices starter_choices_of(const Options& options) {
  const auto count = [](std::string_view flag, const std::string& text, int most) -> std::optional<std::int64_t> {
    if (text.empty()) return std::nullopt;
    return static_cast<std::int64_t>(whole_number(flag, text, 0, 1, most));
  };
  return {.model = options.model,
          .gpu = options.gpu,
          .gpus = count("--gpus", options.gpus, command::most_starter_gpus),
          .gpus_per_node = count("--gpus-per-node", options.gpus_per_node, command::most_starter_gpus_per_node),
          .technology = options.technology,
          .sequence_length = options.sequence_length,
          .global_batch = options.global_batch,
          .tokens = options.tokens,
          .nodes = count("--nodes", options.nodes, command::most_starter_gpus),
          .search = options.search};
}

Question question_of(const std::string& name, const Options& options) {
  Question question{.command = name,
                    .top = static_cast<int>(
                        whole_number("--top", options.top, command::usual_plans_shown, 1, command::most_plans_shown)),
                    .shard = options.shard,
                    .progress_file = options.progress_file,
                    .output = options.output,
                    .evidence = {options.arguments, options.scenario, options.families, options.without_families,
                                 options.from_priors, starter_choices_of(options)},
                    .cross_validate = options.cross_validate};
  for (const std::string& argument : options.arguments) question.inputs.push_back({argument});
  return question;
}

Answer answer_of(const Reply& reply, const Options& options) {
  Answer answer{.status = reply.complete() ? 0 : 1};
  if (!options.timeline.empty()) answer.trace = reply.trace();
  if (const auto* points = std::get_if<Sweep>(&reply.found); points != nullptr && (options.json || options.csv)) {
    answer.stream = [sweep = *points, as_csv = options.csv](const TextSink& sink) {
      if (as_csv) return write_sweep_csv(sweep, sink);
      write_sweep_json(sweep, sink);
      return std::vector<std::string>{};
    };
    if (!options.html.empty()) answer.document = reply.document(Detail::html);
    return answer;
  }
  if (options.json) answer.json = reply.json();
  if (options.wants_document()) answer.document = reply.document(options.html.empty() ? Detail::text : Detail::html);
  if (options.csv && reply.has_own_csv()) answer.csv = reply.csv();
  return answer;
}

Answer answer_to(const std::string& name, const Options& options) {
  return answer_of(ask(question_of(name, options), context_of(options)), options);
}

}  // namespace rackcast
