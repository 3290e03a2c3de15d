#include "models/training/search/switch_choice.hpp"

#include <algorithm>

namespace rackcast::training {

SwitchChoice::SwitchChoice(const TrainingJob& job, const TrainerOffers& offers, TimeLayers time_layers)
    : job_(job), offers_(offers), time_layers_(std::move(time_layers)) {}

template <class T>
std::optional<T> SwitchChoice::quickest(const Plan& shape, Switches switches, std::optional<T> Switches::* key,
                                        const std::vector<T>& values) const {
  if (switches.*key) return switches.*key;
  if (values.size() == 1) return values.front();
  return *std::ranges::min_element(values, {}, [&](T value) {
    switches.*key = value;
    return time_layers_(shape, switches);
  });
}

const std::vector<SwitchLadder>& SwitchChoice::ladders(const Plan& shape) {
  const auto [place, fresh] = ladders_.try_emplace({shape.expert, shape.expert_tensor});
  std::vector<SwitchLadder>& found = place->second;
  if (!fresh) return found;

  const TrainingSoftware& stated = job_.software;
  const std::vector<CudaGraphs> graphs = stated.cuda_graphs ? std::vector{*stated.cuda_graphs} : offers_.cuda_graphs;
  Switches switches{graphs.back(), stated.dispatcher, stated.fp8_attention, stated.fp8_weights};
  // One sequence, on the ranks of one expert group.
  const Plan plain{.tensor = shape.tensor,
                   .expert = shape.expert,
                   .expert_tensor = shape.expert_tensor,
                   .sequence_parallel = shape.sequence_parallel};
  if (bytes_per_value(job_.precision) < 2) {
    if (!stated.fp8_weights && offers_.fp8_weights) switches.fp8_weights = true;
    switches.fp8_attention = quickest(plain, switches, &Switches::fp8_attention,
                                      offers_.fp8_attention ? std::vector{false, true} : std::vector{false});
  }
  const auto dispatchers = shape.expert > 1 ? offers_.dispatchers : std::vector{Dispatcher::alltoall};
  if (job_.model.experts) switches.dispatcher = quickest(plain, switches, &Switches::dispatcher, dispatchers);

  SwitchLadder ladder;
  for (const CudaGraphs graph : graphs) {
    Switches rung = switches;
    rung.cuda_graphs = graph;
    if (graph != CudaGraphs::step || !job_.model.experts) {
      ladder.push_back(rung);
      continue;
    }
    // Without dropping tokens, only HybridEP gives a whole step fixed shapes. It pads the experts, and may be slower.
    if (!stated.dispatcher && dispatchers.front() == Dispatcher::hybridep) rung.dispatcher = Dispatcher::hybridep;
    if (stated.cuda_graphs && !stated.dispatcher && rung.dispatcher == Dispatcher::deepep)
      rung.dispatcher = Dispatcher::alltoall;
    if (stated.cuda_graphs || rung.dispatcher == Dispatcher::hybridep) found.push_back({rung});
  }
  if (!ladder.empty()) found.push_back(std::move(ladder));
  return found;
}

}  // namespace rackcast::training
