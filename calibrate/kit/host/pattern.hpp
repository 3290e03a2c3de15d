#pragma once

#include <cstddef>
#include <vector>

namespace rackcast::kit {

enum class Operation { all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, send_recv };

const char* name_of(Operation operation);

/// A run of floats in a buffer, each the sum of what `terms` ranks hold at one index of their inputs.
///
/// A rank's input at index i is a(i) + weight × b(i), where a (0 to 63) and b (1 to 4) are hashes of i. A sum over
/// ranks is then terms × a(i) + (the sum of weights) × b(i): a whole number below 2^24, so exact in any order of
/// adding.
struct Pattern {
  size_t offset = 0;
  size_t count = 0;
  /// The input index of the run's first float.
  size_t first_index = 0;
  int terms = 1;
  int weight = 0;
};

/// The floats in the whole buffer of a collective of at most `bytes`. As in nccl-tests, where the buffer is divided
/// among ranks, each share is a multiple of 16 bytes; 0 where that leaves nothing.
size_t buffer_floats(Operation operation, size_t bytes, int ranks);

Pattern input_of(int rank, size_t floats);

/// What `rank` must hold after the operation, given every rank's `input_of`. A broadcast's root is rank 0, and
/// `send_recv` sends to the next rank.
std::vector<Pattern> expected_output(Operation operation, int rank, int ranks, size_t floats);

}  // namespace rackcast::kit
