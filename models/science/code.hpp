#pragma once

#include <memory>
#include <vector>

#include "models/science/parameters.hpp"
#include "models/science/rank_grid.hpp"
#include "models/science/science.hpp"

namespace rackcast::science {

// What the processor of a rank sustains.
struct RankSpeeds {
  RankSpeeds(const Cluster& cluster, int ranks, const Profile& profile, std::uint64_t seed);

  ScienceParameters software;
  SolverParameters solver;
  FlopRate products;   // in FP64
  DataRate streaming;  // from memory
  double sharpness;    // of the roofline
  double clock_lag;    // how much longer arithmetic takes on the slowest of the healthy processors
  double stated_lag;   // and all work on the slowest of the scenario's stragglers

  // Of a step that every rank must finish, the wait beyond a mean rank's time.
  Seconds wait_for_slowest(Seconds arithmetic, Seconds all) const { return arithmetic * clock_lag + all * stated_lag; }
  // One exchange with that many peers, but for its bytes.
  Seconds exchange(const LinkTimes& links, double peers) const;
  // One reduction over all ranks, likewise.
  Seconds reduction(const LinkTimes& links, int ranks, int together) const;
};

// Recursive doubling among `ranks`, of which `together` share each scale-up domain, within one site.
Seconds reduction_latency(const LinkTimes& links, int ranks, int together);

struct StepCost {
  // What a step puts on one route.
  struct Use {
    Bytes bytes;
    double transfers = 0;
  };
  std::vector<StepPart> parts;
  std::vector<Use> routes;
  Seconds busy;       // in which the processors run kernels
  double rounds = 1;  // of like traffic: HPL's panels

  Seconds total() const;
};

// A scientific code, laid out on a cluster.
class Code {
 public:
  Code() = default;
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  virtual ~Code() = default;

  virtual const ScienceLayout& layout() const = 0;
  // `LinkTimes::per_byte` and `StepCost::routes` are in this order.
  virtual std::vector<Route> routes() const = 0;
  virtual StepCost step(const RankSpeeds& speeds, const LinkTimes& links) const = 0;
};

// Each throws InputError where the processor has no rate for the code's arithmetic.
std::unique_ptr<Code> make_hpl(const ScienceJob& job, const Node& node);
std::unique_ptr<Code> make_hpcg(const ScienceJob& job, const Node& node);
std::unique_ptr<Code> make_solver(const ScienceJob& job, const Node& node);

FlopRate required_rate(const Gpu& gpu, SolverPrecision precision);

}  // namespace rackcast::science
