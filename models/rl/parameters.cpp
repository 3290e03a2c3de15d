#include "models/rl/parameters.hpp"

#include "models/parameter_table.hpp"

namespace rackcast {
namespace {

const ParameterTable<RlParameters>& rl_table() {
  using P = RlParameters;
  static const ParameterTable<P> table{
      {{&P::iteration_time,
        "iteration_time",
        {100, 30'000, 1},
        "time that a rollout adds to the server's iteration, for sampling with log-probabilities and driving workers "
        "through Ray"},
       {&P::pack_time, "pack_time", {500, 500'000, 1}, "the host's time to lay out a pack of sequences, in each pass"},
       {&P::loss_time,
        "loss_time",
        {100, 100'000, 1},
        "the time to cut one response out of its pack and find its loss, which is done for one at a time"},
       {&P::tensor_time, "tensor_time", {10, 5'000, 1}, "the host's time to convert and load one tensor of weights"},
       {&P::reward_time, "reward_time", {50, 50'000, 1}, "the driver's time to reward one response and batch it"},
       {&P::host_copy_rate,
        "host_copy_rate",
        "GB/s",
        {1, 60, 0.7},
        "rate of one GPU's copies to and from its host's pageable memory, while the node's other GPUs copy too"}},
      {{.name = std::string(rl_parameters_home),
        .priors = {.iteration_time = milliseconds(2),
                   .pack_time = milliseconds(10),
                   .loss_time = milliseconds(10),
                   .tensor_time = microseconds(200),
                   .reward_time = milliseconds(1),
                   .host_copy_rate = 12}}}};
  return table;
}

}  // namespace

RlParameters rl_parameters(const Profile& profile) { return rl_table().resolve(profile, rl_parameters_home); }

void list_rl_parameters(std::vector<Parameter>& parameters) { rl_table().list(parameters); }

}  // namespace rackcast
