#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/result_json.hpp"
#include "sim/error.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/output.hpp"

namespace rackcast {
namespace {

constexpr const char* starter_scenario = R"(// rackcast compare FILE answers this; rackcast reference lists every key.
{{
  "version": 1,
  "name": {},
  "workload": {{
    "kind": "training",
    // A name from rackcast catalog models, or the path of a Hugging Face config.json.
    "model": {},
    "sequence_length": {},
    // Sequences in one step, over all GPUs.
    "global_batch": {},
    "precision": {},
    // Of the whole run: this gives its length and its price.
    "tokens": {},
    // Or state one, such as {{ "tensor": 8, "pipeline": 4, "zero": 1 }}.
    "plan": "auto"
  }},
  "cluster": {{
    "gpus": {},
    // See rackcast catalog gpus. A node has a NIC for each GPU, unless you add "nics" and "nic_rate".
    "node": {{ "gpu": {}, "gpus": {} }},
    "fabric": {{ "technology": {}, "topology": "fat-tree", "oversubscription": "1:1" }}
  }},
  // To rent instead: {{ "kind": "rented", "usd_per_gpu_hour": 4 }}.
  "cost": {{ "kind": "owned", "years": 4, "utilization": 0.8 }},
  // Each variant is the scenario above with some keys changed.
  "variants": {{
{}
  }}
}}
)";

constexpr const char* technology_variants = R"(    "InfiniBand": {},
    "RoCE": { "cluster": { "fabric": { "technology": "roce" } } })";
constexpr const char* taper_variants = R"(    "Non-blocking": {},
    "2:1": { "cluster": { "fabric": { "oversubscription": "2:1" } } })";
constexpr const char* ownership_variants = R"(    "Owned": {},
    "Rented": { "cost": { "kind": "rented" } })";

// A plain number stays one; anything else is text, which the scenario's reader understands ("2T") or refuses.
std::string starter_value(const std::string& text) {
  if (text[0] != '0' && text.find_first_not_of("0123456789") == std::string::npos) return text;
  return json_text(text, -1);
}

// A scenario looks for files beside itself, which may not be here.
std::string starter_model(const Options& options) {
  if (options.model.empty()) return "llama-3.1-8b";
  std::error_code no_such_file;
  const std::filesystem::path path = std::filesystem::canonical(options.model, no_such_file);
  const bool elsewhere = options.output.find('/') != std::string::npos;
  return elsewhere && !no_such_file ? path.string() : options.model;
}

std::string starter_text(const Options& options, const std::string& precision) {
  const auto given = [](const std::string& text, const std::string& usual) {
    return starter_value(text.empty() ? usual : text);
  };
  const std::uint64_t gpus = whole_number("--gpus", options.gpus, 64, 1, 100'000'000);
  const std::uint64_t per_node =
      whole_number("--gpus-per-node", options.gpus_per_node, std::min(gpus, std::uint64_t{8}), 1, 1024);
  const std::string model = starter_model(options);
  const std::string gpu = options.gpu.empty() ? "h100-sxm" : options.gpu;
  const char* variants = gpus <= per_node             ? ownership_variants
                         : options.technology.empty() ? technology_variants
                                                      : taper_variants;
  const std::string title =
      fmt::format("{} on {} x {}", model.find('/') == std::string::npos ? model : "My model", gpus, gpu);
  return fmt::format(starter_scenario, starter_value(title), starter_value(model),
                     given(options.sequence_length, "4096"), given(options.global_batch, std::to_string(4 * gpus)),
                     starter_value(precision), given(options.tokens, "1T"), gpus, starter_value(gpu), per_node,
                     given(options.technology, "infiniband"), variants);
}

// Reads the text back, so that a bad flag is refused now rather than written down.
std::string checked_starter_text(const Options& options) {
  try {
    const std::string text = starter_text(options, "fp16");
    const Scenario scenario = ScenarioFile::parse(text, "init").base();
    return scenario.cluster.node.gpu.bf16.value > 0 ? starter_text(options, "bf16") : text;
  } catch (const InputError& error) {
    Fault fault = error.fault();
    fault.file.clear();  // its lines are of a file that the user has not seen
    throw InputError(fault);
  }
}

}  // namespace

Answer perform_init(const Options& options) {
  const std::string text = checked_starter_text(options);
  if (options.output.empty() || options.output == "-") return {.verbatim = text};
  if (!options.force && access(options.output.c_str(), F_OK) == 0) {
    refuse("--output", options.output, "the file exists", "choose another name, or add --force to replace it");
  }
  write_atomically(options.output, text);
  tell_user(fmt::format("wrote {0}; next: rackcast compare {0}", options.output));
  return {.verbatim = ""};
}

}  // namespace rackcast
