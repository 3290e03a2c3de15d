#include <algorithm>
#include <cmath>

#include "gpu/attention.hpp"
#include "gpu/communicator.hpp"
#include "gpu/product.hpp"
#include "gpu/replay.hpp"
#include "gpu/sensors.hpp"
#include "host/text.hpp"
#include "measure/measurements.hpp"

namespace rackcast::kit {
namespace {

struct LoadedGpu {
  double flops_per_s = unmeasured;
  SensorReading sensors;

  Json::Members readings() const {
    const std::vector<Json> reasons(sensors.throttle_reasons.begin(), sensors.throttle_reasons.end());
    return {{"sm_clock_mhz", sensors.sm_clock_mhz},
            {"power_w", sensors.power_w},
            {"temperature_c", sensors.temperature_c},
            {"throttle_reasons", Json::array(reasons)}};
  }
};

/// Holds a GPU at its power limit with a large product.
class FullLoad {
 public:
  explicit FullLoad(const Session& session)
      : sensors_(session.gpu.uuid),
        product_(session.gpu, precisions_of(session.gpu).front(), large_product, session.stream()),
        replay_(session.stream(), [this] { product_.enqueue(); }) {}

  LoadedGpu run_for(double seconds) const {
    const double product_s = replay_.time_for(seconds);
    replay_.enqueue_for(0.05);  // The sensors are to see the GPU at work.
    return {large_product.flops() / product_s, sensors_.read()};
  }

 private:
  Sensors sensors_;
  Product product_;
  Replay replay_;
};

/// Adds each rank's entry to `list`; a rank without members adds none.
void append_from_ranks(Session& session, const Json::Members& members, std::vector<Json>& list) {
  for (std::string& text : session.peers.exchange(members.empty() ? "" : Json::object(members).text())) {
    if (!text.empty()) list.push_back(Json::verbatim(std::move(text)));
  }
}

std::string describe_spread(Session& session, const LoadedGpu& loaded) {
  const std::vector<double> rates = session.peers.exchange(loaded.flops_per_s);
  std::string text = printed("%.0f TFLOP/s", median(rates) / 1e12);
  if (rates.size() > 1 && !session.shares_gpu()) {
    const auto slowest = std::min_element(rates.begin(), rates.end());
    text += printed(", slowest %.0f (rank %td)", *slowest / 1e12, slowest - rates.begin());
  }
  if (std::isnan(loaded.sensors.power_w)) return text;
  return text + printed(" at %.0f MHz, %.0f W, %.0f C", loaded.sensors.sm_clock_mhz, loaded.sensors.power_w,
                        loaded.sensors.temperature_c);
}

Json text_or_null(const std::optional<std::string>& text) { return text ? Json(*text) : Json(); }

}  // namespace

void describe_job(Session& session) {
  const Sensors sensors(session.gpu.uuid);
  int cuda = 0;
  check(cudaRuntimeGetVersion(&cuda), "reading its version");
  Report& report = session.report;
  report.software = Json::object({{"cuda", printed("%d.%d", cuda / 1000, cuda / 10 % 100)},
                                  {"driver", text_or_null(sensors.driver_version())},
                                  {"cublas", cublas_version()},
                                  {"nccl", nccl_version()},
                                  {"cudnn", text_or_null(cudnn_version())}});
  session.show(printed("%d x %s on %s, %d rank%s", report.gpus_per_node, session.gpu.name.c_str(),
                       report.nodes == 1 ? "one node" : printed("each of %d nodes", report.nodes).c_str(), report.ranks,
                       report.ranks == 1 ? "" : "s"));
  if (session.options.quick) session.note("This is a quick run: too rough to calibrate from.");
  if (!sensors.available()) session.note("NVML cannot read this GPU: no power limits, clocks or throttle reasons.");
  if (session.shares_gpu()) session.note("Ranks share a GPU: collectives are checked, but their times mean nothing.");
  if (count_gpus() > report.gpus_per_node) {
    session.note(printed("Only %d of the node's %d GPUs are measured; start a rank for each.", report.gpus_per_node,
                         count_gpus()));
  }
}

void measure_gpus(Session& session) {
  session.begin("full load");
  LoadedGpu loaded;
  session.on_each_gpu([&] {
    const FullLoad load(session);
    load.run_for(session.paced(1));
    loaded = load.run_for(session.paced(4));
  });
  Json::Members entry = {{"rank", session.peers.rank()},
                         {"host", session.node_name},
                         {"name", session.gpu.name},
                         {"memory_bytes", session.gpu.memory_bytes},
                         {"multiprocessors", session.gpu.multiprocessors},
                         {"power_limit_w", loaded.sensors.power_limit_w},
                         {"default_power_limit_w", loaded.sensors.default_power_limit_w}};
  for (const auto& reading : loaded.readings()) entry.push_back(reading);
  entry.emplace_back("sustained_flops_per_s", loaded.flops_per_s);
  append_from_ranks(session, entry, session.report.gpus);
  session.end(describe_spread(session, loaded));
}

void measure_soak(Session& session) {
  const double duration_s = session.options.soak_s;
  const double interval_s = std::min(duration_s, std::clamp(duration_s / 60, 1.0, 60.0));
  session.begin("soak");
  std::optional<FullLoad> load;
  if (!session.on_each_gpu([&] { load.emplace(session); })) return;

  const double start_s = now_s();
  for (double elapsed_s = 0; elapsed_s < duration_s;) {
    const LoadedGpu loaded = load ? load->run_for(interval_s) : LoadedGpu();
    elapsed_s = session.largest_of_ranks(now_s() - start_s);
    Json::Members entry = {
        {"elapsed_s", elapsed_s}, {"rank", session.peers.rank()}, {"flops_per_s", loaded.flops_per_s}};
    for (const auto& reading : loaded.readings()) entry.push_back(reading);
    append_from_ranks(session, load ? entry : Json::Members(), session.report.soak);
    session.end(describe_spread(session, loaded));
  }
}

}  // namespace rackcast::kit
