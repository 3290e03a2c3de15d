#include "gpu/communicator.hpp"

#include <nccl.h>

#include <cstdlib>
#include <exception>

#include "host/text.hpp"

namespace rackcast::kit {
namespace {

void check_nccl(ncclResult_t result, const char* doing) {
  if (result == ncclSuccess) return;
  throw std::runtime_error(
      printed("NCCL error in %s: %s. %s", doing, ncclGetErrorString(result), ncclGetLastError(nullptr)));
}

float* floats_of(const Buffer& buffer) { return reinterpret_cast<float*>(buffer.get()); }

}  // namespace

std::string Communicator::make_group_id() {
  ncclUniqueId id{};
  check_nccl(ncclGetUniqueId(&id), "set-up");
  return {id.internal, sizeof id.internal};
}

void Communicator::allow_shared_gpu(int job_rank) { setenv("NCCL_HOSTID", printed("rank%d", job_rank).c_str(), 1); }

Communicator::Communicator(const std::string& group_id, int rank, int ranks, size_t most_bytes)
    : rank_(rank),
      ranks_(ranks),
      stream_(make_stream(/*urgent=*/true)),
      input_(allocate(most_bytes)),
      output_(allocate(most_bytes)),
      differs_(allocate(sizeof(int))) {
  check(write_pattern(floats_of(input_), input_of(rank, most_bytes / sizeof(float)), stream()), "filling a buffer");
  ncclUniqueId id{};
  group_id.copy(id.internal, sizeof id.internal);
  check_nccl(ncclCommInitRank(&group_, ranks, id, rank), "set-up");
}

Communicator::~Communicator() {
  // After an error, destroying would wait for collectives that can never finish.
  if (std::uncaught_exceptions() > 0) {
    ncclCommAbort(group_);
  } else {
    ncclCommDestroy(group_);
  }
}

void Communicator::enqueue(Operation operation, size_t floats) const {
  const float* input = floats_of(input_);
  float* output = floats_of(output_);
  const size_t share = floats / ranks_;
  const auto require = [&](ncclResult_t result) { check_nccl(result, name_of(operation)); };
  switch (operation) {
    case Operation::all_reduce:
      return require(ncclAllReduce(input, output, floats, ncclFloat, ncclSum, group_, stream()));
    case Operation::all_gather:
      return require(ncclAllGather(input, output, share, ncclFloat, group_, stream()));
    case Operation::reduce_scatter:
      return require(ncclReduceScatter(input, output, share, ncclFloat, ncclSum, group_, stream()));
    case Operation::broadcast:
      return require(ncclBroadcast(input, output, floats, ncclFloat, 0, group_, stream()));
    case Operation::all_to_all:
      require(ncclGroupStart());
      for (int peer = 0; peer < ranks_; ++peer) {
        require(ncclSend(input + peer * share, share, ncclFloat, peer, group_, stream()));
        require(ncclRecv(output + peer * share, share, ncclFloat, peer, group_, stream()));
      }
      return require(ncclGroupEnd());
    case Operation::send_recv:
      require(ncclGroupStart());
      require(ncclSend(input, floats, ncclFloat, (rank_ + 1) % ranks_, group_, stream()));
      require(ncclRecv(output, floats, ncclFloat, (rank_ + ranks_ - 1) % ranks_, group_, stream()));
      return require(ncclGroupEnd());
  }
}

bool Communicator::gives_correct_values(Operation operation, size_t floats) const {
  int* flag = reinterpret_cast<int*>(differs_.get());
  check(cudaMemsetAsync(flag, 0, sizeof(int), stream()), "checking values");
  check(cudaMemsetAsync(output_.get(), 0xff, floats * sizeof(float), stream()), "checking values");  // All NaN.
  enqueue(operation, floats);
  for (const Pattern& pattern : expected_output(operation, rank_, ranks_, floats)) {
    check(compare_pattern(floats_of(output_), pattern, flag, stream()), "checking values");
  }
  // A copy to pageable memory would block inside the driver, where NCCL's own threads may need to go first.
  check(cudaStreamSynchronize(stream()), "checking values");
  int differs = 1;
  check(cudaMemcpy(&differs, flag, sizeof differs, cudaMemcpyDeviceToHost), "checking values");
  return differs == 0;
}

std::string nccl_version() {
  int version = 0;
  ncclGetVersion(&version);
  return printed("%d.%d.%d", version / 10000, version / 100 % 100, version % 100);
}

}  // namespace rackcast::kit
