#include "models/training/search/trials.hpp"

#include "models/neighbours/neighbourhood.hpp"

namespace rackcast::training {

int Switches::number() const {
  const auto digit = [](auto setting) { return setting ? 1 + static_cast<int>(*setting) : 0; };
  return ((digit(cuda_graphs) * 16 + digit(dispatcher)) * 16 + digit(fp8_attention)) * 16 + digit(fp8_weights);
}

Trials::Trials(TrainingJob job, const Cluster& cluster, const Profile& profile, const SimulationOptions& options)
    : job_(std::move(job)),
      cluster_(cluster),
      profile_(profile),
      options_(options.for_search()),
      blueprint_(job_, profile, cluster.node) {}

const Trial& Trials::of(int gpus, std::int64_t batch, const Switches& switches) const {
  return trials_.of({gpus, batch, switches.number()}, [&] {
    TrainingJob job = job_;
    job.gpus = gpus;
    job.global_batch = batch;
    job.software.cuda_graphs = switches.cuda_graphs;
    job.software.dispatcher = switches.dispatcher;
    job.software.fp8_attention = switches.fp8_attention;
    job.software.fp8_weights = switches.fp8_weights;
    const Trainer& trainer = trainers_.of({switches.number()}, [&] { return trainer_for(job, profile_, node()); });
    return Trial(std::move(job), switches, trainer, blueprint_);
  });
}

const Trials& Trials::set_up() {
  if (!setup_) setup_.emplace(job_, nodes_for(cluster_, profile_, options_), profile_, options_);
  return *this;
}

const JobSetup& Trials::setup(const Trial& trial) const {
  std::call_once(trial.set_up_, [&] { trial.setup_ = std::make_unique<const JobSetup>(trial.blueprint, setup()); });
  return *trial.setup_;
}

}  // namespace rackcast::training
