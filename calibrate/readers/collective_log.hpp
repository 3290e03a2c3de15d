#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/collectives/collective.hpp"
#include "scenarios/keys/json.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

struct MeasuredPoint {
  Bytes size;    // the whole buffer; zero where it was too small to share among the ranks
  Seconds time;  // out of place
  DataRate bus_rate;
  bool wrong_values = false;
};

// One table of nccl-tests. Counts are zero, and names empty, where the file cannot tell.
struct CollectiveRun {
  // As a scenario names it; also "reduce", "gather", "scatter" and "hypercube", which are not simulated.
  std::string operation;
  bool operation_inferred = false;  // from the columns and the ratio of the two bandwidths
  int ranks = 0;                    // of one communicator
  int nodes = 0;
  int gpus_per_process = 0;
  int groups = 1;            // communicators that ran side by side (NCCL_TESTS_SPLIT)
  int independent_jobs = 1;  // above 1, `points` holds the rows of all of them
  std::string gpu;           // as the driver names it
  bool complete = false;
  std::vector<MeasuredPoint> points;  // every row, in the file's order

  std::optional<Operation> simulated_operation() const;
  // What a fit should see: rising sizes above zero, each once at its median time, and no row with wrong values.
  std::vector<MeasuredPoint> curve() const;
};

struct CollectiveLog {
  std::string nccl_version;
  std::vector<CollectiveRun> runs;
  std::vector<std::string> warnings;
};

// The text of nccl-tests or rccl-tests. Nothing where the text is not that; InputError where it is but has no rows.
std::optional<CollectiveLog> read_collective_log(std::string_view text, const std::string& file);

// The document that nccl-tests writes with -J, or the records (or list of records) of rccl-tests.
bool is_collective_json(const Json& document);
CollectiveLog read_collective_json(const std::vector<Json>& documents, const std::string& file);

}  // namespace rackcast
