#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "gpu/kernels.hpp"

namespace rackcast::kit {

/// One measurement cannot be made on this GPU, for want of memory or of a kernel; the others go on.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws unless `status` is success; `doing` completes "while ...".
void check(cudaError_t status, const char* doing);

/// Owns a library's handle, which `Destroy` releases.
template <auto Destroy>
struct Release {
  void operator()(auto* handle) const { Destroy(handle); }
};
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Destroy>>;

using Buffer = Owned<char*, cudaFree>;
using HostBuffer = Owned<char*, cudaFreeHost>;
using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

Buffer allocate(size_t bytes);
Buffer allocate_random(size_t bytes, Element element, cudaStream_t stream);
HostBuffer allocate_pinned(size_t bytes);
/// An urgent stream's blocks go ahead of others that wait, as trainers arrange for communication.
Stream make_stream(bool urgent = false);

Event record_event(cudaStream_t stream);
/// Waits for both events.
double seconds_between(const Event& start, const Event& end);
/// The GPU's time for what `enqueue` puts on the stream.
double time_on(cudaStream_t stream, const std::function<void()>& enqueue);

/// The GPU that this rank drives.
struct Gpu {
  int index = 0;
  std::string name;
  /// As NVML spells it.
  std::string uuid;
  size_t memory_bytes = 0;
  size_t cache_bytes = 0;
  int multiprocessors = 0;
  /// The compute capability, as in 90 for 9.0.
  int capability = 0;
};

/// At least 1: without a usable GPU it throws, saying what to check.
int count_gpus();
/// Makes it this thread's GPU.
Gpu open_gpu(int index);

}  // namespace rackcast::kit
