#include "calibrate/fit/records.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "calibrate/fit/gpu_names.hpp"
#include "calibrate/fit/kinds/measured_kind.hpp"
#include "calibrate/readers/json_fields.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

constexpr int record_version = 1;

std::vector<MeasuredFigure> read_figures(const Json& measured, const Scenario& scenario) {
  if (!measured.is_object() || measured.empty()) {
    refuse("measured", "", "the record has no figures", R"(add, say, "measured": {"step_time_s": 4.2})");
  }
  return find_measured_kind(scenario).read_figures(measured, scenario);
}

// A record may carry any notes, but a slip in a key that counts must not pass for one.
void refuse_slips(const Json& record) {
  static const Names counted{"version", "family", "grade", "scenario", "measured"};
  for (const auto& item : record.items()) {
    const std::string_view meant = nearest_name(item.key(), counted);
    if (meant.empty() || record.contains(std::string(meant))) continue;
    refuse(scan::excerpt(item.key()), "", "there is no such key", suggest_name(item.key(), counted));
  }
}

Measurement read_record(const Json& record, const std::string& file, const SharedFiles& files) {
  if (!record.is_object() || !field::has(record, "scenario")) {
    refuse("scenario", "", "the record does not say what ran", R"(write {"scenario": {...}, "measured": {...}})");
  }
  refuse_slips(record);
  if (field::count(record, "version") > record_version) {
    refuse("version", record.at("version").dump(), "a later Rackcast wrote this record", "upgrade Rackcast");
  }
  Measurement measurement{std::string(field::text(record, "id")), std::string(field::text(record, "family"))};
  if (field::has(record, "grade")) measurement.grade = field::text(record, "grade");
  for (char& letter : measurement.grade) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (measurement.grade != "A" && measurement.grade != "B" && measurement.grade != "C") {
    refuse("grade", scan::excerpt(record.at("grade").dump()), "it is not a grade",
           R"(use "A", "B" or "C", or leave it out)");
  }
  const Scenario& scenario = measurement.run.emplace<Scenario>(read_scenario(record.at("scenario"), file, files));
  measurement.figures = read_figures(field::member(record, "measured"), scenario);
  find_measured_kind(scenario).read_notes(record, scenario, measurement.figures);
  return measurement;
}

}  // namespace

std::vector<std::pair<int, Json>> split_records(std::string_view text, const std::string& file) {
  std::vector<std::pair<int, Json>> records;
  const auto skipped = [](std::string_view line) {
    return line.empty() || line.starts_with("//") || line.starts_with('#') || line.starts_with("```");
  };
  std::string_view rest = text;
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view line = scan::trim(scan::take_until(rest, '\n'));
    if (skipped(line)) continue;
    if (line.ends_with("},")) line.remove_suffix(1);
    if (records.empty() && (!line.starts_with('{') || std::ranges::count(line, '{') > std::ranges::count(line, '}'))) {
      const Json whole = parse_json(text, file);
      if (!whole.is_array()) return {{number, whole}};
      for (const Json& record : whole) records.emplace_back(0, record);
      return records;
    }
    try {
      records.emplace_back(number, parse_json(line, file));
    } catch (const InputError& error) {
      Fault fault = error.fault();
      fault.file = fmt::format("{}:{}", file, number);
      throw InputError(fault);
    }
  }
  return records;
}

Measurement kernel_measurement(const KernelTiming& timing, const Gpu& gpu) {
  Measurement measurement{.id = fmt::format("{} {:.0f} B", timing.kernel, timing.bytes_moved.value),
                          .run = KernelRun{timing, gpu},
                          .figures = {{FigureKind::kernel_time, timing.time.value}}};
  if (timing.kind == KernelTiming::Kind::gemm) {
    measurement.id = fmt::format("gemm {} {}x{}x{}", precision_name(timing.precision), timing.m, timing.n, timing.k);
  } else if (timing.kind == KernelTiming::Kind::attention) {
    measurement.id = fmt::format("attention {} {}x{}x{}x{}", timing.backend, timing.batch, timing.heads,
                                 timing.sequence_length, timing.head_dim);
    if (timing.backward_time.value > 0) {
      measurement.figures.push_back({FigureKind::kernel_time, timing.backward_time.value});
    }
  }
  return measurement;
}

bool holds_records(std::string_view text) {
  const bool records = scan::contains(text, "\"scenario\"") && scan::contains(text, "\"measured\"");
  const bool kernels = scan::contains(text.substr(0, 1024), "\"kernel\":") && !scan::contains(text, "rackcast-measure");
  return records || kernels;
}

std::vector<Measurement> read_records(std::string_view text, const std::string& file, const std::string& family,
                                      const Gpu* gpu, const SharedFiles& files) {
  std::vector<Measurement> measurements;
  std::map<std::string, Gpu> gpus;
  for (const auto& [line, record] : split_records(text, file)) {
    const std::string place =
        line > 0 ? fmt::format("{}:{}", file, line) : fmt::format("{}, record {}", file, measurements.size() + 1);
    try {
      if (is_kernel_timing(record)) {
        const KernelTiming timing = read_kernel_timing(record);
        if (!gpus.contains(timing.device)) gpus[timing.device] = gpu != nullptr ? *gpu : gpu_of_device(timing.device);
        measurements.push_back(kernel_measurement(timing, gpus[timing.device]));
      } else {
        measurements.push_back(read_record(record, file, files));
      }
    } catch (const InputError& error) {
      Fault fault = error.fault();
      if (fault.file.empty() || fault.file == file) fault.file = place;
      throw InputError(fault);
    }
    Measurement& measurement = measurements.back();
    measurement.file = place;
    if (measurement.family.empty()) measurement.family = family;
    if (measurement.id.empty()) measurement.id = fmt::format("{}-{}", family, measurements.size());
  }
  return measurements;
}

}  // namespace rackcast
