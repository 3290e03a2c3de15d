#include "library/commands/starter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/study/result_json.hpp"
#include "sim/error.hpp"

namespace rackcast::command {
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

std::string starter_text(const StarterChoices& choices, const std::string& precision) {
  const auto given = [](const std::string& text, const std::string& usual) {
    return starter_value(text.empty() ? usual : text);
  };
  const std::int64_t gpus = choices.gpus.value_or(64);
  require_within("--gpus", gpus, 1, most_starter_gpus);
  const std::int64_t per_node = choices.gpus_per_node.value_or(std::min(gpus, std::int64_t{8}));
  require_within("--gpus-per-node", per_node, 1, most_starter_gpus_per_node);
  const std::string model = choices.model.empty() ? "llama-3.1-8b" : choices.model;
  const std::string gpu = choices.gpu.empty() ? "h100-sxm" : choices.gpu;
  const char* variants = gpus <= per_node             ? ownership_variants
                         : choices.technology.empty() ? technology_variants
                                                      : taper_variants;
  const std::string title =
      fmt::format("{} on {} x {}", model.find('/') == std::string::npos ? model : "My model", gpus, gpu);
  return fmt::format(starter_scenario, starter_value(title), starter_value(model),
                     given(choices.sequence_length, "4096"), given(choices.global_batch, std::to_string(4 * gpus)),
                     starter_value(precision), given(choices.tokens, "1T"), gpus, starter_value(gpu), per_node,
                     given(choices.technology, "infiniband"), variants);
}

}  // namespace

std::string init(const StarterChoices& choices, const Context& context) {
  try {
    const std::string text = starter_text(choices, "fp16");
    const Scenario scenario = ScenarioFile::parse(text, "init", {.files = context.load.files}).base();
    return scenario.cluster.node.gpu.bf16.value > 0 ? starter_text(choices, "bf16") : text;
  } catch (const InputError& error) {
    Fault fault = error.fault();
    fault.file.clear();  // its lines are of a file that the user has not seen
    throw InputError(fault);
  }
}

}  // namespace rackcast::command
