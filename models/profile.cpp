#include "models/profile.hpp"

#include <algorithm>

#include "models/collectives/parameters.hpp"
#include "models/compute/parameters.hpp"
#include "models/rl/parameters.hpp"
#include "models/science/parameters.hpp"
#include "models/serving/server.hpp"
#include "models/training/trainers/parameters.hpp"

namespace rackcast {

std::span<const Parameter> all_parameters() {
  static const std::vector<Parameter> parameters = [] {
    std::vector<Parameter> all;
    list_compute_parameters(all);
    list_collective_parameters(all);
    list_trainer_parameters(all);
    list_serving_parameters(all);
    list_rl_parameters(all);
    list_science_parameters(all);
    return all;
  }();
  return parameters;
}

const Parameter* find_parameter(std::string_view name) {
  const std::span<const Parameter> parameters = all_parameters();
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

double Profile::value(const Parameter& parameter) const {
  const auto found = values.find(parameter.name);
  return found == values.end() ? parameter.prior : found->second;
}

}  // namespace rackcast
