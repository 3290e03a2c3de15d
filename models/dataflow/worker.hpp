#pragma once

#include "models/compute/operators.hpp"
#include "models/dataflow/job.hpp"

namespace rackcast {

// What serves one batch at a time: a whole GPU, or one core with its share of a socket's arithmetic and memory.
class StageWorker {
 public:
  StageWorker(const Gpu& processor, const Profile& profile);

  int per_processor() const { return per_processor_; }

  struct BatchTime {
    Seconds measured, matrix, streaming, branchy, serial, lookups, launches;

    Seconds total() const { return measured + matrix + streaming + branchy + serial + lookups + launches; }
    // The largest part, for people.
    const char* limit() const;
  };
  BatchTime time(const DataflowStage& stage, double items) const;

 private:
  Seconds matrix_time(const ItemWork& work, double items) const;

  int per_processor_;
  Operators operators_;
};

}  // namespace rackcast
