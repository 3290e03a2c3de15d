#include "scenarios/keys/names.hpp"
#include "sim/error.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/commands.hpp"

namespace rackcast {
namespace {

using Flags = std::vector<Flag>;

Flags operator+(Flags flags, const Flags& more) {
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

// Every command that reports takes --threads, so that a script can pass it to them all.
Flags report_flags() {
  return {{"--json", "", "Print one JSON document and nothing else", &Options::json},
          {"--csv", "", "Print the main table as CSV", &Options::csv},
          {"--html", "FILE", "Also write a self-contained report with charts", &Options::html},
          {"--color", "WHEN", "Colour the text; auto means on a terminal, unless NO_COLOR is set", &Options::colour,
           "auto always never"},
          {"--threads", "N", "Use at most this many threads; one for each core unless told", &Options::threads}};
}

Flags simulation_flags() {
  return {{"--set", "KEY=VALUE", "Override a key of the scenario, by its dotted path; may be repeated", &Options::sets},
          {"--profile", "FILE", "Use parameters fitted by calibrate", &Options::profile},
          {"--seed", "N", "Seed for hashed routing, scattered placement and failures", &Options::seed},
          {"--every-rank", "", "Simulate every rank, without folding: slow, the reference", &Options::every_rank}};
}

Flags network_flag() {
  return {{"--network", "MODEL", "Share links by rates, or follow queues and pauses; only flows use queues unless told",
           &Options::network, "rates queues"}};
}

Flags shard_flags(std::string_view what_a_shard_does) {
  return {{"--shard", "I/N", what_a_shard_does, &Options::shard},
          {"--slurm", "N", "Print a script for sbatch that runs N such shards as a job array", &Options::slurm}};
}

std::vector<Command> study_commands() {
  const Flags replay_shards =
      shard_flags("Of a queue: time only the Ith of N shares of its jobs, and print JSON for merge");
  const Flags usual = report_flags() + simulation_flags();
  const Flags simulating = usual + network_flag();
  const Flags timeline{{"--timeline", "FILE", "Also write a Chrome trace, for ui.perfetto.dev", &Options::timeline}};
  const Flags variant{
      {"--variant", "NAME", "Take this variant instead of the file's base scenario", &Options::variant}};
  return {
      {"run",
       Takes::one,
       "FILE",
       "One scenario: time, memory, cost, and where the time goes",
       "Of a file with variants, this runs the base scenario.",
       {"run node-size", "run offer.json --set cluster.nodes=64 --html report.html"},
       variant + timeline + simulating + replay_shards,
       perform_run},
      {"compare",
       Takes::one_or_more,
       "FILE",
       "The files' variants side by side, and a verdict with its reason",
       "A plan that is \"auto\" is searched for each variant on its own.",
       {"compare ib-vs-roce --html report.html", "compare offer-a.json offer-b.json"},
       timeline + simulating + replay_shards,
       perform_compare},
      {"plan",
       Takes::one,
       "FILE",
       "The best parallel plans for the workload on that cluster",
       "Prints why each of the others loses, and the winner as Megatron-LM or TorchTitan flags. Where some keys of the "
       "file's plan "
       "are \"auto\", the rest hold.",
       {"plan offer.json --top 10"},
       Flags{{"--top", "N", "How many plans to show; 5 unless told", &Options::top}} + variant + timeline + simulating,
       perform_plan},
      {"sweep",
       Takes::one,
       "FILE",
       "Every combination of the file's sweep",
       "Ctrl-C prints the points that are done, and the same command resumes from them.",
       {"sweep offer.json --csv > points.csv", "sweep offer.json --slurm 50 > sweep.sh"},
       shard_flags("Run only the Ith of N shares of the points; merge joins their --json") +
           Flags{{"--progress-file", "FILE", "Keep finished points here, not in ~/.cache/rackcast",
                  &Options::progress_file}} +
           simulating,
       perform_sweep},
      {"merge",
       Takes::one_or_more,
       "FILE",
       "The whole answer of a sweep, a design or a queue replay, from its shards",
       "Each file is what a command printed with --shard I/N --json, and a folder stands for the .json files in it. "
       "The answer is the one that the command gives without shards. Any shard that is missing or unfinished is named.",
       {"merge shards --csv > points.csv", "merge shards/*.json --html report.html"},
       timeline + report_flags(),
       perform_merge},
      {"design",
       Takes::one,
       "FILE",
       "The best clusters within a budget, a deadline or a power limit",
       "Searches the file's sweep, or else a built-in range of clusters, each with its own best plan.",
       {"design budget --html report.html", "design job.json --set design.budget_usd=5e6",
        "design job.json --slurm 20 > design.sh"},
       timeline + simulating + shard_flags("Try only the Ith of N shares of the clusters, and print JSON for merge"),
       perform_design},
      {"parts",
       Takes::one,
       "FILE",
       "The bill of materials",
       "Needs only a cluster. --csv prints a price sheet: fill in your quotes, and name it as cost.prices.",
       {"parts offer.json", "parts offer.json --csv > quotes.csv"},
       variant + usual,
       perform_parts},
      {"export",
       Takes::one,
       "FILE",
       "One training step as a Chakra trace, for other simulators",
       "Writes PREFIX.RANK.et for each rank, and the process groups as PREFIX.groups.json. They replace any older "
       "trace of that prefix.",
       {"export offer.json -o traces/step"},
       Flags{{"--output", "PREFIX", "What the files' names start with", &Options::output, "", "-o"}} + variant + usual,
       perform_export},
  };
}

// What the user's files do not say of a job and its nodes.
Flags describing_flags() {
  return {{"--model", "NAME", "A catalog name or a Hugging Face config.json", &Options::model},
          {"--sequence-length", "N", "Tokens in a sequence", &Options::sequence_length},
          {"--gpu", "NAME", "A catalog name", &Options::gpu},
          {"--gpus-per-node", "N", "GPUs in a node", &Options::gpus_per_node},
          {"--technology", "NAME", "Of the fabric, such as infiniband or roce", &Options::technology}};
}

Flags sizing_flags() {
  return {{"--nodes", "N", "Nodes of the cluster to predict", &Options::nodes},
          {"--gpus", "N", "Its GPUs, in place of --nodes", &Options::gpus},
          {"--global-batch", "N", "Sequences in a step there", &Options::global_batch},
          {"--tokens", "N", "Of the whole run", &Options::tokens},
          {"--search", "", "Put the best plan first, and the files' own plan second", &Options::search}};
}

std::vector<Command> measurement_commands() {
  const Flags chosen{
      {"--scenario", "FILE", "What ran, and where, for files that cannot tell", &Options::scenario},
      {"--family", "NAME", "Only the measurements of this family; may be repeated", &Options::families},
      {"--without-family", "NAME", "Leave this family out; may be repeated", &Options::without_families},
      {"--from-priors", "", "Start from the unfitted parameters, not the shipped ones", &Options::from_priors}};
  const Flags usual = chosen + describing_flags() + report_flags() + simulation_flags();
  return {
      {"inspect",
       Takes::one,
       "FILE",
       "What Rackcast understands of a log, topology, model config or trace",
       "",
       {"inspect all_reduce_perf.log", "inspect config.json --json"},
       report_flags(),
       perform_inspect},
      {"calibrate",
       Takes::any,
       "FILE",
       "A profile fitted to measurements",
       "Takes the kit's output, nccl-tests and training logs, profiler traces and measurement records. What they "
       "cannot identify keeps its shipped value. A job's and a cluster's own files may stand in for --scenario. With "
       "--nodes or --gpus it also predicts the job at that size, under its own plan and under the best.",
       {"calibrate train.sh train.log all_reduce.log --nodes 128 -o profile.json",
        "calibrate kit.json --scenario offer.json -o profile.json", "calibrate runs.jsonl -o profile.json"},
       Flags{{"--output", "PROFILE", "The profile to write", &Options::output, "", "-o"}} + sizing_flags() + usual,
       perform_calibrate},
      {"validate",
       Takes::any,
       "FILE",
       "Predicted against measured",
       "Without files, it takes the built-in measurements.",
       {"validate --cross-validate families", "validate runs.jsonl --profile profile.json"},
       Flags{{"--cross-validate", "BY",
              "Predict each run from a fit that did not see it or its family, or saw only small runs",
              &Options::cross_validate, "records families sizes"}} +
           usual + network_flag(),
       perform_validate},
  };
}

std::vector<Command> helper_commands() {
  return {
      {"serve",
       Takes::at_most_one,
       "FILE",
       "The app in a browser, and the commands over HTTP",
       "Listens on 127.0.0.1 and prints its address. It reads no file outside the working folder, and writes none.",
       {"serve", "serve offer.json", "serve --port 0 --no-browser"},
       {{"--port", "N", "8642 unless told; 0 takes a free one", &Options::port},
        {"--no-browser", "", "Do not open the app in a browser", &Options::no_browser},
        {"--time-limit", "SECONDS", "Stop a request that takes longer; 600 unless told", &Options::time_limit},
        {"--threads", "N", "Use at most this many threads for a request; one for each core unless told",
         &Options::threads}},
       perform_serve},
      {"init",
       Takes::any,
       "FILE",
       "A commented scenario to start from, or one made from your own files",
       "It reads launch scripts, trainers' configs, logs, cluster listings, traces and price sheets, and marks each "
       "value as read or assumed. What neither a file nor a flag states is that of Llama 3.1 8B on 64 H100.",
       {"init --model llama-3.1-70b --gpu h200-sxm --gpus 512 -o offer.json",
        "init --from train.sh slurm.conf --nodes 128 -o offer.yaml"},
       Flags{{"--from", "FILE", "Read these files; several may follow", &Options::from}} + describing_flags() +
           sizing_flags() +
           Flags{{"--set", "KEY=VALUE", "State any other key, by its dotted path; may be repeated", &Options::sets},
                 {"--output", "FILE", "Write this file instead of printing; as YAML if it is named so",
                  &Options::output, "", "-o"},
                 {"--force", "", "Replace the file if it exists", &Options::force}},
       perform_init},
      {"examples",
       Takes::at_most_one,
       "NAME",
       "The built-in studies, or the text of one",
       "An example's name works wherever a scenario file does.",
       {"examples", "examples ib-vs-roce > mine.json"},
       report_flags(),
       perform_examples},
      {"catalog",
       Takes::at_most_one,
       "NAME",
       "Built-in GPUs, nodes, networks and models, with sources",
       "NAME is an entry or a section.",
       {"catalog gpus", "catalog h100-sxm"},
       report_flags(),
       perform_catalog},
      {"reference",
       Takes::nothing,
       "",
       "Every key of a scenario, in Markdown",
       "",
       {"reference | less"},
       {},
       perform_reference},
      {"schema",
       Takes::nothing,
       "",
       "A JSON Schema of scenarios, for editors",
       "",
       {"schema > rackcast.schema.json"},
       {{"--json", "", "Changes nothing: the schema is JSON", &Options::json}},
       perform_schema},
      {"completion",
       Takes::one,
       "SHELL",
       "Completion for bash, zsh or fish",
       "",
       {"completion bash > ~/.local/share/bash-completion/completions/rackcast",
        "completion fish > ~/.config/fish/completions/rackcast.fish"},
       {},
       perform_completion},
  };
}

}  // namespace

std::span<const Command> all_commands() {
  static const std::vector<Command> commands = [] {
    std::vector<Command> all;
    for (const auto group : {study_commands, measurement_commands, helper_commands}) {
      for (Command& command : group()) all.push_back(std::move(command));
    }
    return all;
  }();
  return commands;
}

const Command& find_command(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Command& command : all_commands()) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  if (name.starts_with('-')) {
    refuse(std::string(name), "", "the command comes before its flags", "see rackcast --help for the commands");
  }
  if (name.find('.') != std::string_view::npos) {
    refuse(std::string(name), "", "a command must come first", "try rackcast run " + std::string(name));
  }
  refuse(std::string(name), "", "there is no such command", suggest_name(name, names));
}

}  // namespace rackcast
