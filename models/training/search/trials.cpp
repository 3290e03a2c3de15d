#include "models/training/search/trials.hpp"

#include "models/neighbours/neighbourhood.hpp"

namespace rackcast::training {

Trial& Trials::of(int gpus, std::int64_t batch, const Switches& switches) {
  const std::tuple key{gpus, batch, switches};
  if (const auto known = trials_.find(key); known != trials_.end()) return known->second;
  TrainingJob job = job_;
  job.gpus = gpus;
  job.global_batch = batch;
  job.software.cuda_graphs = switches.cuda_graphs;
  job.software.dispatcher = switches.dispatcher;
  job.software.fp8_attention = switches.fp8_attention;
  job.software.fp8_weights = switches.fp8_weights;
  return trials_.try_emplace(key, std::move(job), profile_, node()).first->second;
}

const JobSetup& Trials::setup(Trial& trial) {
  if (!nodes_) nodes_ = nodes_for(cluster_, profile_, options_);
  if (!trial.setup_) trial.setup_.emplace(trial.job, nodes_, profile_, options_);
  return *trial.setup_;
}

}  // namespace rackcast::training
