#pragma once

#include <string>

#include "models/training/training.hpp"
#include "scenarios/schema/scenario.hpp"

namespace rackcast::training_tests {

// 16 layers of 12 x 4096² weights, with an untied vocabulary of 32,768.
inline const std::string plain_model =
    R"({"layers": 16, "hidden": 4096, "heads": 32, "ffn_hidden": 16384, "gated_mlp": false, "vocab": 32768, "tied_embeddings": false})";

// The keys of a training workload and of a cluster, without their braces. H100 and 2,048 tokens a sequence unless told.
Scenario training_scenario(const std::string& workload, const std::string& cluster);

// Under the shipped profile, or `profile`.
TrainingResult train(const Scenario& scenario, bool every_rank = false, const Profile* profile = nullptr);
PlanSearch search(const Scenario& scenario, SearchOptions options = {});

double part(const TrainingResult& result, const std::string& name);

}  // namespace rackcast::training_tests
