#include <optional>

#include "host/scratch_files.hpp"
#include "host/text.hpp"
#include "measure/measurements.hpp"

namespace rackcast::kit {
namespace {

constexpr size_t bus_copy_bytes = size_t{256} << 20;
constexpr size_t memory_copy_bytes = size_t{1} << 30;

double time_copy(const Session& session, void* target, const void* source, size_t bytes) {
  constexpr int calls = 4;
  const auto copy = [&] {
    for (int call = 0; call < calls; ++call) {
      check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, session.stream()), "copying");
    }
  };
  copy();
  Samples samples;
  while (!samples.enough(session.stop_rule(0.3))) samples.add(time_on(session.stream(), copy), calls);
  return samples.median_s();
}

void record_copy(Session& session, Json::Members entry, size_t bytes, double seconds) {
  seconds = session.median_of_ranks(seconds);
  const double rate = static_cast<double>(bytes) / seconds;
  entry.insert(entry.end(), {{"bytes", bytes}, {"time_s", seconds}, {"bytes_per_s", rate}});
  session.report.copies.push_back(Json::object(entry));
  session.end(printed("%9.1f us %7.1f GB/s", seconds * 1e6, rate / 1e9));
}

/// On all GPUs at once, so that those behind one PCIe switch share it as they would in a job.
void measure_local_copies(Session& session) {
  session.begin("copies");
  HostBuffer host;
  Buffer source;
  Buffer target;
  const bool ready = session.on_each_gpu([&] {
    host = allocate_pinned(bus_copy_bytes);
    source = allocate_random(memory_copy_bytes, Element::bf16, session.stream());
    target = allocate(memory_copy_bytes);
  });
  if (!ready) return;
  const auto measure = [&](const char* kind, void* to, const void* from, size_t bytes) {
    session.begin(printed("copy %s", kind));
    record_copy(session, {{"kind", kind}}, bytes,
                session.owns_gpu() ? time_copy(session, to, from, bytes) : unmeasured);
  };
  measure("device_to_host", host.get(), source.get(), bus_copy_bytes);
  measure("host_to_device", target.get(), host.get(), bus_copy_bytes);
  measure("device_to_device", target.get(), source.get(), memory_copy_bytes);
}

/// Chooses the GPU on which allocations land, for as long as it lives.
class GpuVisit {
 public:
  GpuVisit(const Gpu& home, int visited) : home_(home.index) {
    if (cudaSetDevice(visited) == cudaSuccess) return;
    throw Unsupported(printed("cannot open the other GPU (%s)", cudaGetErrorString(cudaGetLastError())));
  }
  GpuVisit(const GpuVisit&) = delete;
  ~GpuVisit() { cudaSetDevice(home_); }

 private:
  int home_;
};

double time_peer_copy(const Session& session, int peer) {
  if (peer >= count_gpus()) throw Unsupported("the launcher hides each rank's GPU from the others");
  int reachable = 0;
  check(cudaDeviceCanAccessPeer(&reachable, session.gpu.index, peer), "asking about peer access");
  if (reachable == 0) throw Unsupported("the two GPUs have no peer access");
  Buffer target;
  {
    const GpuVisit visit(session.gpu, peer);
    target = allocate(bus_copy_bytes);
  }
  const Buffer source = allocate_random(bus_copy_bytes, Element::bf16, session.stream());
  check(cudaDeviceEnablePeerAccess(peer, 0), "enabling peer access");
  const double seconds = time_copy(session, target.get(), source.get(), bus_copy_bytes);
  check(cudaDeviceDisablePeerAccess(peer), "disabling peer access");
  return seconds;
}

/// From each node's first GPU to each of the others in turn.
void measure_peer_copies(Session& session) {
  for (int peer = 1; peer < session.report.gpus_per_node; ++peer) {
    session.begin(printed("copy from GPU 0 to GPU %d", peer));
    double seconds = unmeasured;
    const bool first_on_node = session.layout.local_rank(session.peers.rank()) == 0;
    if (!session.attempt(first_on_node, [&] { seconds = time_peer_copy(session, peer); })) continue;
    record_copy(session, {{"kind", "peer_to_peer"}, {"from_gpu", 0}, {"to_gpu", peer}}, bus_copy_bytes, seconds);
  }
}

}  // namespace

void measure_copies(Session& session) {
  measure_local_copies(session);
  measure_peer_copies(session);
}

void measure_storage(Session& session) {
  const std::string& folder = session.options.storage;
  const double seconds = session.paced(3);
  session.begin("storage");
  // A full or read-only disk is no reason to lose the other measurements.
  const auto on_each_node = [&](const std::function<void()>& work) {
    return session.attempt(session.layout.local_rank(session.peers.rank()) == 0, [&] {
      try {
        work();
      } catch (const std::runtime_error& error) {
        throw Unsupported(error.what());
      }
    });
  };
  std::optional<ScratchFiles> files;
  double write_rate = unmeasured;
  double read_rate = unmeasured;
  if (!on_each_node([&] { files.emplace(folder); }) ||
      !on_each_node([&] { write_rate = files->write(seconds, size_t{8} << 30); }) ||
      !on_each_node([&] { read_rate = files->read(seconds); })) {
    return;
  }
  write_rate = session.median_of_ranks(write_rate);
  read_rate = session.median_of_ranks(read_rate);
  const bool bypassed = session.largest_of_ranks(files && !files->cache_bypassed() ? 1 : 0) == 0;
  session.report.storage = Json::object({{"path", folder},
                                         {"nodes", session.report.nodes},
                                         {"streams", ScratchFiles::streams},
                                         {"block_bytes", ScratchFiles::block_bytes},
                                         {"cache_bypassed", bypassed},
                                         {"write_bytes_per_s", write_rate},
                                         {"read_bytes_per_s", read_rate}});
  if (!bypassed) session.note("The storage has no direct I/O, or is memory: its rates may be a cache's.");
  session.end(printed("%.2f GB/s written, %.2f GB/s read", write_rate / 1e9, read_rate / 1e9));
}

}  // namespace rackcast::kit
