#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast {

// One physical constant that measurements can correct.
struct Parameter {
  std::string name;  // its home, a dot, and what it is: "gpu.hopper.sustained_share"
  std::string home;  // "gpu.hopper", "network.roce", "software.pytorch", "kernels" or "nccl"
  std::string unit;  // of `prior`, `low`, `high` and a profile's value
  std::string meaning;
  double prior = 0;  // its value before any fit
  double low = 0;
  double high = 0;
  double spread = 0;              // how far the prior may be off: a standard deviation of the logarithm
  bool own_cluster_only = false;  // its prior is the reference, from which only one site can differ
};

std::span<const Parameter> all_parameters();
const Parameter* find_parameter(std::string_view name);

// How far a prediction missed a run that the fit had not seen, and what kind of run that was.
struct LeftOutError {
  std::string workload;      // "training", "collective" or "serving"
  std::string architecture;  // of the GPU
  std::string software;
  std::string technology;  // empty within one node
  std::string precision;
  bool experts = false;
  int gpus = 0;
  double log_error = 0;  // ln(predicted / measured)
  double weight = 1;     // above 1 for runs on the very cluster in question
  // Of a training run; empty where the profile that holds it does not say.
  std::optional<bool> lora{}, pipelined{};
  std::optional<bool> gathers_across_nodes{};  // FSDP, whose pace hangs on an overlap that often fails
};

// How far the predicted ratio of two runs may be off: by workload, and then by what differs between the two.
using PairSpreads = std::map<std::string, std::map<std::string, double, std::less<>>, std::less<>>;

struct Profile {
  std::map<std::string, double, std::less<>> values;  // by parameter name; those absent keep their prior
  std::vector<LeftOutError> errors;
  PairSpreads pair_spreads{};

  double value(const Parameter& parameter) const;
};

}  // namespace rackcast
