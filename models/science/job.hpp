#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/quantity.hpp"

namespace rackcast {

enum class ScienceCode { hpl, hpcg, solver };
enum class SolverPrecision { fp64, fp64_matrix, fp32 };

// A user's own code, by what one step does. Its points (cells, atoms) fill a periodic cube, which is cut into a box for
// each rank.
struct Solver {
  struct Halo {
    double count = 1;
    Bytes bytes_per_point{8};  // of the halo
    double depth = 1;          // in layers of points
    bool corners = false;      // whether it has 26 neighbours, and not 6
    double overlap = 0;        // the share that may hide behind compute
  };
  // Each rank that takes part sends all that it holds of an array, in equal pieces, to the others of its group.
  struct Transpose {
    enum class Layout { pencils, slabs };
    double count = 1;
    Bytes bytes_per_point{16};
    Layout layout = Layout::pencils;
    int ranks_per_node = 0;  // 0: all
    double overlap = 0;
  };
  struct Reduction {
    double count = 1;
    Bytes size{8};
  };

  std::string name;
  double points = 0;
  Flops flops_per_point;
  Bytes bytes_per_point;   // to and from memory
  Bytes memory_per_point;  // zero where not known
  SolverPrecision precision = SolverPrecision::fp64;
  double kernels = 10;
  double imbalance = 0;  // the busiest rank's work beyond the mean, as a share of it
  std::vector<Halo> halos;
  std::vector<Transpose> transposes;
  std::vector<Reduction> reductions;
};

// One rank runs on each GPU or CPU socket. Sizes that are zero or empty are chosen to suit the cluster.
struct ScienceJob {
  ScienceCode code = ScienceCode::hpl;
  int gpus = 0;
  std::int64_t matrix_order = 0;  // HPL's N
  int block_size = 0;             // its NB
  std::vector<int> process_grid;  // its P and Q
  std::vector<int> local_grid;    // HPCG's points on one rank, along three axes
  Solver solver;
};

// How the job lies on its ranks.
struct ScienceLayout {
  int ranks = 0;
  std::vector<int> process_grid;
  std::int64_t matrix_order = 0;
  int block_size = 0;
  std::vector<int> local_grid;
  Flops work;              // of a step, as the code itself counts it
  Bytes memory, capacity;  // of one rank
  Bytes in_host;           // of that memory
  bool fits = true;
};

}  // namespace rackcast
