#include "calibrate/fit/records.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "calibrate/fit/gpu_names.hpp"
#include "calibrate/readers/json_fields.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

constexpr int record_version = 1;

void refuse_unknown_keys(const Json& object, const std::string& path, const Names& known) {
  for (const auto& item : object.items()) {
    if (std::ranges::find(known, item.key()) != known.end()) continue;
    refuse(path + scan::excerpt(item.key()), "", "there is no such key", suggest_name(item.key(), known));
  }
}

double measured_value(const Json& value, const std::string& key) {
  if (value.is_string()) {
    refuse("measured." + key, scan::excerpt(value.dump()), "it is text",
           "write a bare number, in the unit that ends the key");
  }
  if (!value.is_number() || value.get<double>() <= 1e-15 || value.get<double>() >= 1e18) {
    refuse("measured." + key, scan::excerpt(value.dump()), "it is not a number above zero",
           "give it in the unit that ends the key");
  }
  return value.get<double>();
}

std::vector<MeasuredFigure> curve_figures(const Json& measured, const CollectiveJob& job) {
  refuse_unknown_keys(measured, "measured.", {"times_s"});
  const std::vector<Json>& times = field::list(measured, "times_s");
  if (times.size() != job.sizes.size()) {
    refuse("measured.times_s", "", fmt::format("it has {} times for {} sizes", times.size(), job.sizes.size()),
           "give one for each of workload.sizes");
  }
  std::vector<MeasuredFigure> figures;
  figures.reserve(times.size());
  for (std::size_t index = 0; index < times.size(); ++index) {
    figures.push_back({FigureKind::collective_time, measured_value(times[index], "times_s"), job.sizes[index]});
  }
  return figures;
}

std::vector<MeasuredFigure> read_figures(const Json& measured, const Scenario& scenario) {
  if (!measured.is_object() || measured.empty()) {
    refuse("measured", "", "the record has no figures", R"(add, say, "measured": {"step_time_s": 4.2})");
  }
  if (const auto* job = std::get_if<CollectiveJob>(&scenario.workload)) return curve_figures(measured, *job);
  std::vector kinds{FigureKind::throughput, FigureKind::ttft, FigureKind::tpot};
  if (const auto* workload = std::get_if<TrainingWorkload>(&scenario.workload)) {
    if (workload->plan.needs_search()) {
      refuse("scenario.workload.plan", "\"auto\"", "a measured run had one plan", "state the plan that ran");
    }
    kinds = {FigureKind::step_time, FigureKind::peak_memory};
  } else if (workload_kind(scenario.workload) != "serving") {
    refuse("scenario.workload.kind", std::string(workload_kind(scenario.workload)),
           "there is nothing to fit to such a run", "give a training, collective or serving workload");
  }
  Names known;
  std::vector<MeasuredFigure> figures;
  for (const FigureKind kind : kinds) {
    const std::string key(figure_name(kind));
    known.emplace_back(figure_name(kind));
    if (field::has(measured, key)) figures.push_back({kind, measured_value(measured.at(key), key)});
  }
  refuse_unknown_keys(measured, "measured.", known);
  if (figures.empty()) refuse("measured", "", "every figure is null", "give at least one");
  return figures;
}

Measurement read_record(const Json& record, const std::string& file) {
  if (!record.is_object() || !field::has(record, "scenario")) {
    refuse("scenario", "", "the record does not say what ran", R"(write {"scenario": {...}, "measured": {...}})");
  }
  refuse_unknown_keys(
      record, "", {"version", "id", "family", "grade", "year", "source", "assumed", "note", "scenario", "measured"});
  if (field::count(record, "version") > record_version) {
    refuse("version", record.at("version").dump(), "a later Rackcast wrote this record", "upgrade Rackcast");
  }
  Measurement measurement{std::string(field::text(record, "id")), std::string(field::text(record, "family"))};
  if (field::has(record, "grade")) measurement.grade = field::text(record, "grade");
  for (char& letter : measurement.grade) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  if (measurement.grade != "A" && measurement.grade != "B" && measurement.grade != "C") {
    refuse("grade", scan::excerpt(record.at("grade").dump()), "it is no grade",
           R"(use "A", "B" or "C", or leave it out)");
  }
  const Scenario& scenario = measurement.run.emplace<Scenario>(read_scenario(record.at("scenario"), file));
  measurement.figures = read_figures(field::member(record, "measured"), scenario);
  return measurement;
}

// Each record with the line that it starts on; 0 within a list.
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

}  // namespace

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
                                      const Gpu* gpu) {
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
        measurements.push_back(read_record(record, file));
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
