#pragma once

#include <string>

#include "gpu/runtime.hpp"
#include "host/pattern.hpp"

struct ncclComm;

namespace rackcast::kit {

/// One rank's end of an NCCL group, with buffers for out-of-place collectives on floats.
class Communicator {
 public:
  /// One member makes this, and all pass it to the constructor.
  static std::string make_group_id();

  /// NCCL refuses two ranks on one GPU unless it takes them for separate hosts. Call before any other use of NCCL.
  static void allow_shared_gpu(int job_rank);

  Communicator(const std::string& group_id, int rank, int ranks, size_t most_bytes);
  Communicator(const Communicator&) = delete;
  ~Communicator();

  cudaStream_t stream() const { return stream_.get(); }

  /// `floats` counts the whole buffer.
  void enqueue(Operation operation, size_t floats) const;
  /// Runs the operation once, over a poisoned output, and compares every value that this rank receives.
  bool gives_correct_values(Operation operation, size_t floats) const;

 private:
  int rank_;
  int ranks_;
  Stream stream_;
  Buffer input_, output_, differs_;
  ncclComm* group_ = nullptr;
};

std::string nccl_version();

}  // namespace rackcast::kit
