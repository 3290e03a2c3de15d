#include "gpu/runtime.hpp"

#include "host/text.hpp"

namespace rackcast::kit {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next launch would report this error as its own.
  const std::string message = printed("CUDA error while %s: %s", doing, cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw Unsupported(message);
  throw std::runtime_error(message);
}

Buffer allocate(size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes), printed("allocating %zu MiB", bytes >> 20).c_str());
  return Buffer(static_cast<char*>(data));
}

Buffer allocate_random(size_t bytes, Element element, cudaStream_t stream) {
  static unsigned seed = 0;
  Buffer buffer = allocate(bytes);
  check(fill_random(buffer.get(), bytes, element, seed++, stream), "drawing random values");
  return buffer;
}

HostBuffer allocate_pinned(size_t bytes) {
  void* data = nullptr;
  check(cudaMallocHost(&data, bytes), "pinning host memory");
  return HostBuffer(static_cast<char*>(data));
}

Stream make_stream(bool urgent) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? -1 : 0), "making a stream");
  return Stream(stream);
}

Event record_event(cudaStream_t stream) {
  cudaEvent_t handle = nullptr;
  check(cudaEventCreate(&handle), "making an event");
  Event event(handle);
  check(cudaEventRecord(handle, stream), "recording an event");
  return event;
}

double seconds_between(const Event& start, const Event& end) {
  check(cudaEventSynchronize(start.get()), "waiting for the GPU");
  check(cudaEventSynchronize(end.get()), "waiting for the GPU");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "reading the GPU's clock");
  return 1e-3 * milliseconds;
}

double time_on(cudaStream_t stream, const std::function<void()>& enqueue) {
  const Event start = record_event(stream);
  enqueue();
  return seconds_between(start, record_event(stream));
}

int count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  throw std::runtime_error(
      printed("no usable NVIDIA GPU (%s). Run this on a GPU node, and check nvidia-smi and CUDA_VISIBLE_DEVICES there",
              driver == 0 ? "no driver is installed" : cudaGetErrorString(status)));
}

Gpu open_gpu(int index) {
  check(cudaSetDevice(index), "opening the GPU");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "describing the GPU");
  std::string uuid = "GPU";
  for (int byte = 0; byte < 16; ++byte) {
    if (byte == 0 || byte == 4 || byte == 6 || byte == 8 || byte == 10) uuid += '-';
    uuid += printed("%02x", static_cast<unsigned char>(properties.uuid.bytes[byte]));
  }
  return {.index = index,
          .name = properties.name,
          .uuid = uuid,
          .memory_bytes = properties.totalGlobalMem,
          .cache_bytes = static_cast<size_t>(properties.l2CacheSize),
          .multiprocessors = properties.multiProcessorCount,
          .capability = 10 * properties.major + properties.minor};
}

}  // namespace rackcast::kit
