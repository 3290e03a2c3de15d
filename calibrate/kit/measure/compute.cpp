#include <array>

#include "gpu/attention.hpp"
#include "gpu/product.hpp"
#include "gpu/replay.hpp"
#include "host/text.hpp"
#include "measure/measurements.hpp"

namespace rackcast::kit {
namespace {

constexpr double sustained_run_s = 0.5;

// Tokens, outputs and inputs of transformers' linear layers. A fit needs all three regimes.
constexpr auto transformer_shapes = std::to_array<ProductShape>({
    // Bound by a kernel's least time.
    {1, 4096, 768},
    {16, 1536, 1536},
    {512, 768, 768},
    {256, 1024, 4096},
    // Bound by reading the weights.
    {1, 28672, 14336},
    {16, 14336, 3584},
    {64, 6144, 14336},
    {128, 12288, 4096},
    {256, 8192, 14336},
    // Bound by arithmetic, from one wave of tiles to many.
    {512, 4096, 4096},
    {1024, 2048, 5120},
    {2048, 6144, 768},
    {8192, 1024, 1024},
    {8192, 768, 5120},
    {8192, 4096, 2048},
    {16384, 6144, 1536},
    {8192, 5120, 4096},
    {16384, 12288, 1024},
    {4096, 14336, 3584},
    {8192, 14336, 2048},
    {1024, 14336, 28672},
    {16384, 8192, 6144},
});

void record_product(Session& session, Precision precision, const ProductShape& shape, double run_for_s,
                    const std::function<double(const Replay&)>& time) {
  session.begin(printed("%s product %ld x %ld x %ld, %g s", name_of(precision), shape.m, shape.n, shape.k, run_for_s));
  double seconds = unmeasured;
  const bool measured = session.on_each_gpu([&] {
    Product product(session.gpu, precision, shape, session.stream());
    seconds = time(Replay(session.stream(), [&] { product.enqueue(); }));
  });
  if (!measured) return;
  seconds = session.median_of_ranks(seconds);
  session.report.kernels.push_back(Json::object({{"kernel", "gemm"},
                                                 {"precision", name_of(precision)},
                                                 {"m", shape.m},
                                                 {"n", shape.n},
                                                 {"k", shape.k},
                                                 {"run_for_s", run_for_s},
                                                 {"seconds", seconds},
                                                 {"device", session.gpu.name}}));
  session.end(printed("%9.1f us %7.1f TFLOP/s", seconds * 1e6, shape.flops() / seconds / 1e12));
}

void record_burst(Session& session, Precision precision, double run_for_s) {
  record_product(session, precision, large_product, run_for_s, [&](const Replay& replay) {
    sleep_s(session.paced(1));  // The power limit acts on a running average, which must fall first.
    return replay.time_for(run_for_s);
  });
}

void record_sustained(Session& session, Precision precision, const ProductShape& shape, double least_s) {
  const StopRule rule = session.stop_rule(least_s);
  record_product(session, precision, shape, rule.least_s,
                 [&](const Replay& replay) { return replay.sustained_s(rule); });
}

}  // namespace

void measure_products(Session& session) {
  const std::vector<Precision> precisions = precisions_of(session.gpu);
  if (session.largest_of_ranks(session.gpu.capability) != -session.largest_of_ranks(-session.gpu.capability)) {
    throw UsageError("the GPUs are of different generations; measure each kind in a run of its own");
  }
  for (const Precision precision : precisions) {
    // The usual precision gets every shape, and the narrower ones every second. The others get only the large product.
    const bool usual = precision == precisions.front();
    const bool narrow = precision == Precision::fp8 || precision == Precision::fp4;
    record_burst(session, precision, 0.01);
    record_sustained(session, precision, large_product, usual || narrow ? 3 : 1);
    if (!usual && !narrow) continue;
    const size_t step = session.options.quick ? 8 : usual ? 1 : 2;
    for (size_t index = 0; index < transformer_shapes.size(); index += step) {
      record_sustained(session, precision, transformer_shapes[index], sustained_run_s);
    }
  }
}

void measure_attention(Session& session) {
  constexpr int64_t tokens = 16384;
  constexpr int64_t heads = 16;
  for (const int64_t head_size : {64, 128}) {
    for (int64_t length = 512; length <= (session.options.quick ? 512 : 32768); length *= 4) {
      const AttentionShape shape{std::max<int64_t>(tokens / length, 1), heads, length, head_size};
      session.begin(printed("attention over %ld tokens, heads of %ld", length, head_size));
      AttentionTimes times;
      const StopRule rule = session.stop_rule(sustained_run_s);
      if (!session.on_each_gpu([&] { times = time_attention(shape, rule, session.stream()); })) return;
      times = {session.median_of_ranks(times.forward_s), session.median_of_ranks(times.backward_s)};
      session.report.kernels.push_back(Json::object({{"kernel", "causal_attention"},
                                                     {"backend", "cudnn"},
                                                     {"batch", shape.batch},
                                                     {"heads", heads},
                                                     {"seq_len", length},
                                                     {"head_dim", head_size},
                                                     {"forward_s", times.forward_s},
                                                     {"backward_s", times.backward_s},
                                                     {"device", session.gpu.name}}));
      session.end(printed("%9.1f us forward, %.1f us backward", times.forward_s * 1e6, times.backward_s * 1e6));
    }
  }
}

void measure_memory(Session& session) {
  cudaStream_t stream = session.stream();
  for (size_t bytes = 4096; bytes <= size_t{1} << 30; bytes *= session.options.quick ? 64 : 4) {
    session.begin(printed("add of two %zu KiB arrays", bytes >> 10));
    double seconds = unmeasured;
    const bool measured = session.on_each_gpu([&] {
      const Buffer left = allocate_random(bytes, Element::bf16, stream);
      const Buffer right = allocate_random(bytes, Element::bf16, stream);
      const Buffer sum = allocate(bytes);
      const Replay replay(stream,
                          [&] { check(add_arrays(left.get(), right.get(), sum.get(), bytes, stream), "adding"); });
      seconds = replay.sustained_s(session.stop_rule(0.2));
    });
    if (!measured) return;
    seconds = session.median_of_ranks(seconds);
    session.report.kernels.push_back(Json::object(
        {{"kernel", "add"}, {"bytes_moved", 3 * bytes}, {"seconds", seconds}, {"device", session.gpu.name}}));
    session.end(printed("%9.1f us %7.1f GB/s", seconds * 1e6, 3e-9 * static_cast<double>(bytes) / seconds));
  }
}

void measure_launch(Session& session) {
  // Few enough to fit the driver's queue, so that the host never waits for room in it.
  constexpr int launches = 500;
  session.begin("launch of an empty kernel");
  cudaStream_t stream = session.stream();
  const StopRule rule = session.stop_rule(0.1);
  const auto launch = [&] { check(do_nothing(stream), "launching"); };
  Samples host;
  Samples queued;
  Samples round_trip;
  double graph_s = unmeasured;
  const bool measured = session.on_each_gpu([&] {
    graph_s = Replay(stream, launch).sustained_s(rule);
    while (!queued.enough(rule)) {
      const double batch_s = time_on(stream, [&] {
        const double start_s = now_s();
        for (int call = 0; call < launches; ++call) launch();
        host.add(now_s() - start_s, launches);
      });
      queued.add(batch_s, launches);
    }
    while (!round_trip.enough(rule)) {
      const double start_s = now_s();
      for (int call = 0; call < launches; ++call) {
        launch();
        check(cudaStreamSynchronize(stream), "waiting for the GPU");
      }
      round_trip.add(now_s() - start_s, launches);
    }
  });
  if (!measured) return;
  const double host_s = session.median_of_ranks(host.median_s());
  session.report.launch = Json::object({{"host_s", host_s},
                                        {"stream_s", session.median_of_ranks(queued.median_s())},
                                        {"graph_s", session.median_of_ranks(graph_s)},
                                        {"round_trip_s", session.median_of_ranks(round_trip.median_s())}});
  session.end(printed("%9.1f us on the host", host_s * 1e6));
}

}  // namespace rackcast::kit
