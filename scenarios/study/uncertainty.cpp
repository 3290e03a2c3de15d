#include "scenarios/study/uncertainty.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

constexpr double interval_coverage = 0.9;
// With no measured run at all.
constexpr double uninformed_error = 0.4;
// One scenario, published twice, differs by about this much; no interval is narrower.
constexpr double repeat_error = 0.04;
// Of the run in question, among measured runs of which a typical like one weighs about as much.
constexpr double unknown_run_weight = 0.3;

// How much a measured run says about `run`: 1 if they are alike. The user's own runs say far more than published ones,
// but only about the software and hardware that they ran on. The network's make is left out: where it changes
// nothing in the time, it must change nothing in the interval.
double likeness(const LeftOutError& run, const LeftOutError& measured) {
  if (run.workload != measured.workload) return 0;
  const auto unless = [](bool same, double weight) { return same ? 1 : weight; };
  const double doublings = std::abs(std::log2(std::max(1.0, 1.0 * run.gpus) / std::max(1, measured.gpus)));
  const bool same_stack =
      run.experts == measured.experts && run.software == measured.software && run.architecture == measured.architecture;
  const auto agree = [](std::optional<bool> a, std::optional<bool> b) { return !a || !b || *a == *b; };
  return unless(run.experts == measured.experts, 0.05) * unless(run.software == measured.software, 0.2) *
         unless(agree(run.gathers_across_nodes, measured.gathers_across_nodes), 0.2) *
         unless(agree(run.lora, measured.lora), 0.3) * unless(agree(run.pipelined, measured.pipelined), 0.5) *
         unless(run.precision == measured.precision, 0.5) * unless(run.architecture == measured.architecture, 0.6) *
         std::pow(0.85, doublings) * (same_stack ? measured.weight : 1);
}

// Of ln(predicted / measured).
struct ErrorRange {
  double least = 0, most = 0;
};

// The narrowest range around zero that holds `interval_coverage` of like runs' errors. It is seldom symmetric: real
// runs meet more mishaps than windfalls. The run itself counts as one more of unknown error, as in conformal
// prediction, so that a few lucky runs do not give a narrow range.
ErrorRange typical_errors(const LeftOutError& run, const std::vector<LeftOutError>& errors) {
  std::vector<std::pair<double, double>> weighted;
  double total = unknown_run_weight;
  for (const LeftOutError& measured : errors) {
    const double weight = likeness(run, measured);
    if (weight > 0) weighted.emplace_back(measured.log_error, weight);
    total += weight;
  }
  if (weighted.empty()) return {-uninformed_error, uninformed_error};
  std::ranges::sort(weighted);
  const auto between = [&](std::size_t first, std::size_t last) {
    return ErrorRange{std::min(weighted[first].first, -repeat_error), std::max(weighted[last].first, repeat_error)};
  };
  ErrorRange narrowest = between(0, weighted.size() - 1);
  double held = 0;
  for (std::size_t first = 0, last = 0; last < weighted.size(); ++last) {
    held += weighted[last].second;
    for (; held >= interval_coverage * total; held -= weighted[first++].second) {
      const ErrorRange range = between(first, last);
      if (range.most - range.least < narrowest.most - narrowest.least) narrowest = range;
    }
  }
  return narrowest;
}

bool is_beyond_measured_sizes(const LeftOutError& run, const std::vector<LeftOutError>& errors) {
  return std::ranges::none_of(errors, [&](const LeftOutError& measured) {
    return measured.workload == run.workload && std::int64_t{2} * measured.gpus >= run.gpus;
  });
}

// The few largest runs must not make a still larger job look surer than a smaller one.
ErrorRange widest_errors_up_to(LeftOutError run, const std::vector<LeftOutError>& errors) {
  ErrorRange widest;
  for (; run.gpus >= 1; run.gpus /= 2) {
    const ErrorRange range = typical_errors(run, errors);
    widest = {std::min(widest.least, range.least), std::max(widest.most, range.most)};
  }
  return widest;
}

// Whether the user measured this `kind` of thing ("kernel", "collective" or a lone "step") on hardware like the run's.
bool measured_here(const LeftOutError& run, std::string_view kind, const std::vector<LeftOutError>& errors) {
  return std::ranges::any_of(errors, [&](const LeftOutError& own) {
    return own.weight > 1 && own.workload == kind && own.architecture == run.architecture &&
           (kind != "step" || own.software == run.software);
  });
}

// The share of the error's variance that such measurements leave. These are judgements, not fits.
double unmeasured_share(const LeftOutError& run, const std::vector<LeftOutError>& errors) {
  return 1 - (measured_here(run, "kernel", errors) ? 0.25 : 0) -
         (run.gpus > 1 && measured_here(run, "collective", errors) ? 0.1 : 0) -
         (measured_here(run, "step", errors) ? 0.25 : 0);
}

void find_novelties(const LeftOutError& run, const std::vector<LeftOutError>& errors, std::vector<std::string>& found) {
  const auto none = [&](auto matches) {
    return std::ranges::none_of(errors,
                                [&](const LeftOutError& e) { return e.workload == run.workload && matches(e); });
  };
  if (none([&](const LeftOutError& e) { return e.architecture == run.architecture; })) {
    if (!measured_here(run, "kernel", errors)) {
      found.push_back(fmt::format("is on the {} architecture", run.architecture));
    }
  } else if (none([&](const LeftOutError& e) { return e.precision == run.precision; })) {
    found.push_back(fmt::format("is in {}", run.precision));
  }
  if (none([&](const LeftOutError& e) { return e.software == run.software; })) {
    found.push_back(fmt::format("uses {}", run.software));
  } else if (run.experts && none([&](const LeftOutError& e) { return e.software == run.software && e.experts; })) {
    found.push_back(fmt::format("has experts under {}", run.software));
  }
  if (is_beyond_measured_sizes(run, errors))
    found.push_back(fmt::format("uses even half as many as these {} GPUs", run.gpus));
}

bool crosses_unmeasured_network(const LeftOutError& run, const std::vector<LeftOutError>& errors) {
  return !run.technology.empty() && std::ranges::none_of(errors, [&](const LeftOutError& measured) {
    return measured.technology == run.technology &&
           (measured.workload == run.workload || (measured.workload == "collective" && measured.weight > 1));
  });
}

}  // namespace

LeftOutError describe_run(const TrainingJob& job, const Plan& plan, const Cluster& cluster) {
  const bool crosses = cluster.has_fabric() && job.gpus > cluster.node.local_gpus();
  return {.workload = "training",
          .architecture = cluster.node.gpu.architecture,
          .software = job.software.base,
          .technology = crosses ? cluster.fabric.technology.name : "",
          .precision = std::string(precision_name(job.precision)),
          .experts = job.model.experts.has_value(),
          .gpus = job.gpus,
          .lora = job.lora.has_value(),
          .pipelined = plan.pipeline > 1,
          .gathers_across_nodes = plan.zero == 3 && crosses};
}

bool is_architecture_measured(std::string_view workload, std::string_view architecture,
                              const std::vector<LeftOutError>& errors) {
  // A workload that was never scored has only the others to go by.
  const bool scored = std::ranges::count(errors, workload, &LeftOutError::workload) > 0;
  return std::ranges::any_of(errors, [&](const LeftOutError& measured) {
    return measured.architecture == architecture && (!scored || measured.workload == workload || measured.weight > 1);
  });
}

Uncertainty uncertainty_of(const LeftOutError& run, const std::vector<LeftOutError>& errors,
                           std::vector<std::string> novelties) {
  if (!errors.empty()) find_novelties(run, errors, novelties);
  Uncertainty uncertainty;
  for (const std::string& novelty : novelties) {
    uncertainty.warnings.push_back(
        fmt::format("no well-measured {} run {}, so the interval is wider", run.workload, novelty));
  }
  if (!errors.empty() && crosses_unmeasured_network(run, errors)) {
    uncertainty.warnings.push_back(
        fmt::format("no well-measured {} run crosses {}, so the time spent waiting for that network is unchecked",
                    run.workload, run.technology));
  }
  const auto widened = [&](double error) {
    return std::hypot(std::max(repeat_error, error * std::sqrt(unmeasured_share(run, errors))),
                      novelty_error * std::sqrt(static_cast<double>(novelties.size())));
  };
  const ErrorRange range =
      is_beyond_measured_sizes(run, errors) ? widest_errors_up_to(run, errors) : typical_errors(run, errors);
  uncertainty.low_factor = std::exp(-widened(range.most));
  uncertainty.high_factor = std::exp(widened(-range.least));
  return uncertainty;
}

Uncertainty uncertainty_of(const TrainingJob& job, const Plan& plan, const Cluster& cluster, const Profile& profile) {
  const Transformer& model = job.model;
  std::vector<std::string> novelties;
  if (model.patches && job.software.base != "transformers")
    novelties.push_back("is of a vision model under " + job.software.base);
  if (model.indexer || model.compressed_attention) novelties.emplace_back("has sparse or compressed attention");
  if (model.delta_net || model.mamba1) novelties.emplace_back("has delta-net or Mamba-1 layers");
  if (job.lora && job.lora->quantized_base) novelties.emplace_back("has a 4-bit base");
  if (!plan.offload.empty()) novelties.emplace_back("offloads to the host");
  return uncertainty_of(describe_run(job, plan, cluster), profile.errors, std::move(novelties));
}

}  // namespace rackcast
