#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/demand.hpp"

namespace rackcast {

// Finds the links that given rates overfill, among very many, without visiting those that cannot be.
//
// A demand's *pace* is its rate as a share of the rate that it has alone. A link's *fill* is its load with every
// demand at pace 1, so its real load is at most its fill times the highest pace. Links stand in order of fill:
//
//   link      p     q     r     s     t
//   fill     3.1   2.6   1.9   1.4   1.0
//
// If no demand goes faster than 0.5, only a fill above 2 can be too much: p and q are visited, and the rest are not.
//
// A demand on a handful of links, such as one pipeline send, often has pace 1, which would spoil that bound for all.
// So the links of such *narrow* demands come first and are always visited, and the bound is taken over the others.
// Where none of those has sped up since the rates last fitted, the narrow demands' links are all that is visited.
class LinkWatch {
 public:
  // Of one demand.
  struct Usage {
    DemandId demand = 0;
    float rate = 0;     // a flow, summed over its running transfers
    bool risen = true;  // since the rates last fitted every link
  };

  // `tightest` is each demand's largest load.
  LinkWatch(std::span<const Constraint> constraints, std::span<const Demand* const> demands,
            std::span<const double> tightest);

  // Up to `most` of the constraints that `usages` overfill, the worst first. The span holds until the next call.
  std::span<const int> overfilled(std::span<const Usage> usages, std::size_t most);
  // In all calls so far, counting a link once for each demand that was added to it.
  std::int64_t visits() const { return visits_; }

 private:
  struct Entry {
    int row;
    float seconds_per_byte;
  };
  // One demand's loads, by row.
  struct Column {
    std::vector<Entry> listed;
    std::vector<std::uint16_t> counts;
    float unit = 0;
    float tightest = 0;
    bool narrow = false;
  };

  void mark_narrow_demands(std::span<const Constraint> constraints, std::span<const Demand* const> demands);
  // Returns each constraint's row.
  std::vector<int> order_rows(std::span<const Constraint> constraints);
  void gather_counts(std::span<const Constraint> constraints, std::span<const Demand* const> demands,
                     std::span<const int> rows);
  int rows_to_visit(std::span<const Usage> usages) const;

  std::vector<Column> columns_;     // by demand
  std::vector<int> constraint_of_;  // by row
  std::vector<int> rows_from_;      // by grade of fill: the rows of that grade or higher
  std::vector<float> loads_;        // by row; zero between calls
  std::vector<std::span<const Entry>> visited_;
  std::vector<std::pair<float, int>> found_;
  std::vector<int> worst_;
  std::int64_t visits_ = 0;
};

}  // namespace rackcast
