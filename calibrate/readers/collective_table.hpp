#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "calibrate/readers/collective_log.hpp"

namespace rackcast {

// What nccl-tests printed for one test, in text or in JSON, before any conclusion is drawn from it.
struct CollectiveTable {
  struct Device {
    int rank = 0;
    int group = 0;
    std::string host, gpu;
  };
  // Out of place, or in place.
  struct Side {
    Seconds time;
    double algorithm_rate = 0, bus_rate = 0;  // GB/s
    double rounding = 0;                      // the most that printing can have changed either rate by
    std::optional<double> wrong;              // nothing for "N/A"
  };
  struct Row {
    double size = 0, count = 0;
    std::string type, reduction;
    int root = -1;
    Side out_of_place;
    std::optional<Side> in_place;
  };

  std::string stated_operation;  // by the test itself
  std::string hinted_operation;  // by a command line or a wrapper script
  bool old_layout = false;       // before August 2022: an "error" column, and others only where they apply
  bool reduction_column = true;
  bool host_times = false;
  bool devices_elided = false;
  bool finished = false;
  int gpus_per_process = 0;
  int stated_ranks = 0, stated_nodes = 0;
  double largest_size = 0;  // that was asked for
  std::vector<Device> devices;
  std::vector<Row> rows;
};

// Zero for a word that is not one of NCCL's data types.
int nccl_type_bytes(std::string_view type);

// "2.28.3" for 22803.
std::string nccl_version_of_code(int code);

// "all_reduce" for "all_reduce_perf" or "AllReduce"; empty for anything that is not a known test.
std::string_view collective_test_operation(std::string_view name);

// Works out the operation, ranks and nodes of a table with rows, and appends it to the log with its warnings.
void add_collective_run(CollectiveLog& log, CollectiveTable table, const std::string& file);

}  // namespace rackcast
