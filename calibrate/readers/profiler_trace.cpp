#include "calibrate/readers/profiler_trace.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "calibrate/readers/json_fields.hpp"
#include "calibrate/readers/log_text.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// The first class with a word in the kernel's name takes it, so attention comes before the products that it is made of.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kernel_classes = {{
    {"communication", "nccl rccl deep_ep userbuffers"},
    {"attention", "flash fmha attention attn sdpa"},
    {"matrix_products", "gemm gemv nvjet cutlass xmma cijk_ matmul triton_tem splitkreduce"},
    {"optimizer", "adam multi_tensor sgd"},
    {"norms", "layer_norm layernorm rms_norm rmsnorm ln_fwd ln_bwd batch_norm"},
    {"copies", "memcpy memset"},
    {"other", ""},
}};
constexpr std::size_t communication_class = 0, product_class = 2;

std::size_t classify_kernel(std::string_view name) {
  const std::string lowered = scan::lower(name);
  for (std::size_t i = 0; i < kernel_classes.size(); ++i) {
    for (std::string_view words = kernel_classes[i].second; !words.empty();) {
      if (scan::contains(lowered, scan::take_until(words, ' '))) return i;
    }
  }
  return kernel_classes.size() - 1;
}

// PyTorch spells one operation many ways: "allreduce", "_allgather_base", "all_to_allv", "ncclKernel_SendRecv".
std::string traced_operation(std::string_view name) {
  const std::string key = scan::replace_all(scan::lower(name), "_", "");
  for (const auto& [word, operation] :
       std::initializer_list<std::pair<const char*, const char*>>{{"allreduce", "all_reduce"},
                                                                  {"allgather", "all_gather"},
                                                                  {"reducescatter", "reduce_scatter"},
                                                                  {"alltoall", "all_to_all"},
                                                                  {"broadcast", "broadcast"},
                                                                  {"send", "send_recv"},
                                                                  {"recv", "send_recv"},
                                                                  {"reduce", "reduce"},
                                                                  {"barrier", "barrier"}}) {
    if (scan::contains(key, word)) return operation;
  }
  return "other";
}

double torch_type_bytes(std::string_view type) {
  if (type == "Double" || type == "Long") return 8;
  if (type == "Float" || type == "Int") return 4;
  if (type == "Half" || type == "BFloat16" || type == "Short") return 2;
  return type == "Byte" || type == "Char" || type == "Bool" || type.starts_with("Float8") ? 1 : 0;
}

struct CollectiveShape {
  std::string operation;
  double bytes = 0;
  int ranks = 0;
  friend auto operator<=>(const CollectiveShape&, const CollectiveShape&) = default;
};

struct ProductShape {
  std::int64_t batch = 1, m = 0, n = 0, k = 0;
  Precision precision = Precision::bf16;
  friend auto operator<=>(const ProductShape&, const ProductShape&) = default;
};

CollectiveShape read_collective_shape(const Json& args, std::string_view kernel_name) {
  const double values =
      std::max(field::number(args, "In msg nelems").value_or(0), field::number(args, "Out msg nelems").value_or(0));
  const std::string_view name = field::text(args, "Collective name");
  return {traced_operation(name.empty() ? kernel_name : name),
          std::clamp(values, 0.0, 1e15) * torch_type_bytes(field::text(args, "dtype")),
          field::count(args, "Group size")};
}

std::optional<ProductShape> read_product_shape(std::string_view name, const Json& args) {
  const bool has_addend = name == "aten::addmm" || name == "aten::baddbmm";
  if (!has_addend && name != "aten::mm" && name != "aten::bmm" && name != "aten::_scaled_mm") return std::nullopt;
  const std::size_t first = has_addend ? 1 : 0;
  const auto& inputs = field::list(args, "Input Dims");
  const auto& types = field::list(args, "Input type");
  if (inputs.size() < first + 2 || types.size() <= first) return std::nullopt;
  const auto& left = field::list(inputs[first]);
  const auto& right = field::list(inputs[first + 1]);
  if (left.size() < 2 || right.size() != left.size()) return std::nullopt;
  const auto size = [](const Json& value) {
    return static_cast<std::int64_t>(std::clamp(field::number(value).value_or(0), 0.0, 2e9));
  };
  ProductShape shape{left.size() > 2 ? size(left[0]) : 1, size(left[left.size() - 2]), size(right.back()),
                     size(left.back())};
  const std::string_view type = field::text(types[first]);
  if (scan::contains(type, "Float8")) {
    shape.precision = Precision::fp8;
  } else if (scan::contains(type, "Half")) {
    shape.precision = Precision::fp16;
  } else if (type == "float") {
    shape.precision = Precision::fp32;
  } else if (!scan::contains(type, "BFloat16")) {
    return std::nullopt;
  }
  if (std::min({shape.batch, shape.m, shape.n, shape.k}) == 0) return std::nullopt;
  return shape;
}

// Times are the trace's microseconds.
struct TracedKernel {
  double start = 0, duration = 0;
  std::size_t kind = 0;
  int launcher = 0;  // the "External id" of the operator that launched it
};

double covered_time(std::vector<TracedKernel> kernels) {
  std::ranges::sort(kernels, {}, &TracedKernel::start);
  double covered = 0;
  double reached = -1e300;
  for (const TracedKernel& kernel : kernels) {
    covered += std::max(0.0, kernel.start + kernel.duration - std::max(reached, kernel.start));
    reached = std::max(reached, kernel.start + kernel.duration);
  }
  return covered;
}

class TraceReader {
 public:
  void read_event(const Json& event) {
    const auto start = field::number(event, "ts"), duration = field::number(event, "dur");
    if (field::text(event, "ph") != "X" || !start || !duration || *duration < 0 || *duration > 1e12) return;
    const std::string category = scan::lower(field::text(event, "cat"));
    const std::string_view name = field::text(event, "name");
    const Json& args = field::member(event, "args");
    const int launcher = std::max(field::count(args, "External id"), field::count(args, "external id"));
    if (category == "kernel" || category == "gpu_memcpy" || category == "gpu_memset") {
      if (devices_.empty()) origin_ = *start;  // microseconds since 1970 would leave no digits for fractions
      Device& device = devices_[field::count(args, "device")];
      const auto [known, fresh] = class_of_name_.try_emplace(std::string(name));
      if (fresh) known->second = classify_kernel(name);
      device.kernels.push_back({std::clamp(*start - origin_, -1e15, 1e15), *duration, known->second, launcher});
      device.busy += *duration;
      if (known->second == communication_class) {
        device.calls.emplace_back(device.kernels.back(), read_collective_shape(args, name));
      }
    } else if (name.starts_with("ProfilerStep#") && !category.starts_with("gpu_")) {
      if (*duration > 0) steps_.push_back(microseconds(*duration));
    } else if (name == "record_param_comms" && launcher > 0) {
      collective_of_[launcher] = read_collective_shape(args, {});
    } else if (const auto shape = read_product_shape(name, args); shape && launcher > 0) {
      product_of_[launcher] = *shape;
    }
  }

  ProfilerTrace finish(const Json& rest, const std::string& file) const {
    if (devices_.empty()) {
      throw InputError({file,
                        "traceEvents",
                        {},
                        "the trace has no GPU kernels",
                        "record it with torch.profiler and ProfilerActivity.CUDA"});
    }
    const auto& [index, device] =
        *std::ranges::max_element(devices_, {}, [](const auto& each) { return each.second.busy; });
    ProfilerTrace trace{.ranks = field::count(field::member(rest, "distributedInfo"), "world_size"),
                        .steps = static_cast<int>(steps_.size())};
    for (const Json& properties : field::list(rest, "deviceProperties")) {
      if (trace.gpu.empty() || field::count(properties, "id") == index) trace.gpu = field::text(properties, "name");
    }
    sum_kernels(device.kernels, trace);
    group_collectives(device, trace);
    group_products(device, trace);
    trace.step_time = steps_.empty() ? trace.span : median_time(steps_);
    if (steps_.empty()) {
      trace.warnings.emplace_back(
          "no steps are marked, so the whole trace counts as one; call profiler.step() after each");
    }
    if (product_of_.empty()) {
      trace.warnings.emplace_back("the products' shapes are missing; record with record_shapes=True");
    }
    return trace;
  }

 private:
  struct Device {
    std::vector<TracedKernel> kernels;
    std::vector<std::pair<TracedKernel, CollectiveShape>> calls;
    double busy = 0;
  };

  static void sum_kernels(const std::vector<TracedKernel>& kernels, ProfilerTrace& trace) {
    for (const auto& kind : kernel_classes) trace.classes.push_back({std::string(kind.first)});
    double first = kernels[0].start, last = first;
    std::vector<TracedKernel> computing;
    for (const TracedKernel& kernel : kernels) {
      ++trace.classes[kernel.kind].kernels;
      trace.classes[kernel.kind].time += microseconds(kernel.duration);
      first = std::min(first, kernel.start);
      last = std::max(last, kernel.start + kernel.duration);
      if (kernel.kind != communication_class) computing.push_back(kernel);
    }
    std::erase_if(trace.classes, [](const KernelClassTime& each) { return each.kernels == 0; });
    std::ranges::sort(trace.classes, std::greater{}, &KernelClassTime::time);
    const double busy = covered_time(kernels);
    trace.span = microseconds(last - first);
    trace.idle = microseconds(std::max(0.0, last - first - busy));
    trace.exposed_communication = microseconds(std::max(0.0, busy - covered_time(std::move(computing))));
  }

  void group_collectives(const Device& device, ProfilerTrace& trace) const {
    std::map<CollectiveShape, std::vector<Seconds>> groups;
    for (const auto& [kernel, shape] : device.calls) {
      // Older releases record the size only on the host's side of the call.
      const auto host = collective_of_.find(kernel.launcher);
      groups[shape.bytes == 0 && host != collective_of_.end() ? host->second : shape].push_back(
          microseconds(kernel.duration));
    }
    for (const auto& [shape, times] : groups) {
      Seconds total;
      for (const Seconds time : times) total += time;
      trace.collectives.push_back({shape.operation,
                                   {shape.bytes},
                                   shape.ranks,
                                   static_cast<int>(times.size()),
                                   *std::min_element(times.begin(), times.end()),
                                   median_time(times),
                                   total});
    }
    std::ranges::sort(trace.collectives, std::greater{}, &TracedCollective::total);
  }

  void group_products(const Device& device, ProfilerTrace& trace) const {
    std::map<int, Seconds> calls;  // one call may launch several kernels
    for (const TracedKernel& kernel : device.kernels) {
      if (kernel.kind == product_class && product_of_.contains(kernel.launcher)) {
        calls[kernel.launcher] += microseconds(kernel.duration);
      }
    }
    std::map<ProductShape, std::vector<Seconds>> groups;
    for (const auto& [launcher, time] : calls) {
      if (time.value > 0) groups[product_of_.at(launcher)].push_back(time);
    }
    for (const auto& [shape, times] : groups) {
      const KernelTiming timing{.kernel = "gemm",
                                .device = trace.gpu,
                                .precision = shape.precision,
                                .time = median_time(times),
                                .m = shape.m,
                                .n = shape.n,
                                .k = shape.k};
      trace.products.push_back({timing, shape.batch, static_cast<int>(times.size())});
    }
    std::ranges::sort(trace.products, std::greater{},
                      [](const TracedProduct& product) { return product.timing.time.value * product.calls; });
  }

  double origin_ = 0;
  std::map<int, Device> devices_;
  std::vector<Seconds> steps_;
  std::unordered_map<std::string, std::size_t> class_of_name_;
  std::unordered_map<int, CollectiveShape> collective_of_;
  std::unordered_map<int, ProductShape> product_of_;
};

}  // namespace

bool is_profiler_trace(std::string_view text) {
  text = scan::trim(text);
  if (text.starts_with('{')) return scan::contains(text, "\"traceEvents\"");
  return text.starts_with('[') && scan::trim(text.substr(1)).starts_with('{') &&
         scan::contains(text.substr(0, 4096), "\"ph\"");
}

ProfilerTrace read_profiler_trace(std::string_view text, const std::string& file) {
  TraceReader reader;
  const Json rest = stream_json_list(text, file, "traceEvents", [&](const Json& event) { reader.read_event(event); });
  return reader.finish(rest, file);
}

}  // namespace rackcast
