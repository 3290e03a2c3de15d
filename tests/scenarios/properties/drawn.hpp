#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "scenarios/study/evaluate.hpp"
#include "sim/random.hpp"
#include "tests/scenarios/trace/traces.hpp"

// Random scenarios of every kind of workload, for properties that must hold of them all.

namespace rackcast::property_tests {

template <class T>
T one_of(Random& random, std::initializer_list<T> values) {
  return std::data(values)[random.below(static_cast<int>(values.size()))];
}

// What a job is drawn for: `nodes` of `node`, and a folder for its files.
struct Ground {
  Node node;
  int nodes = 1;
  const trace_tests::ScratchFolder* folder = nullptr;

  int gpus() const { return nodes * node.gpus; }
  DataRate node_rate() const { return node.nic_rate * node.nics; }
};

struct DrawnJob {
  Json workload;
  // No hardware with these datasheets does the summary's work in less. It is worked out from the drawn sizes alone.
  Seconds least;
  std::vector<Seconds> least_of_jobs{};  // in its place, for each job of a mix
};

// Fails the test for a kind that it does not know.
DrawnJob draw_job(std::string_view kind, Random& random, const Ground& ground);

struct Drawn {
  Json document;
  DrawnJob job;
  Result result;
};

Result evaluate_document(const Json& document, const EvaluateOptions& options = {});

// Calls `check` on a scenario of each kind in `workload_kinds` for each seed. The seeds are 1 to `usual_seeds`, or
// those of RACKCAST_SEEDS, such as "1-500". RACKCAST_KIND keeps to one kind.
void for_each_drawn(int usual_seeds, const std::function<void(const Drawn&, Random&)>& check);

}  // namespace rackcast::property_tests
