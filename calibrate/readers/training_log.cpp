#include "calibrate/readers/training_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "calibrate/readers/log_text.hpp"
#include "calibrate/readers/training/inspected_job.hpp"
#include "calibrate/readers/training/training_settings.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/schema/model_keys.hpp"
#include "scenarios/workloads/training_keys.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::string_view megatron_time_label = "elapsed time per iteration";
constexpr std::string_view nemo_time_label = "train_step_timing in s";

// The last "hh:mm:ss,fff" in the text, in seconds since midnight.
std::optional<double> last_precise_time_of_day(std::string_view text) {
  for (std::size_t end = text.size(); end >= 12; --end) {
    const std::string_view stamp = text.substr(end - 12, 12);
    if (stamp[2] != ':' || stamp[5] != ':' || (stamp[8] != ',' && stamp[8] != '.')) continue;
    const auto hour = scan::number(stamp.substr(0, 2)), minute = scan::number(stamp.substr(3, 2));
    const auto second = scan::number(stamp.substr(6, 2)), millisecond = scan::number(stamp.substr(9, 3));
    if (hour && minute && second && millisecond) return *hour * 3600 + *minute * 60 + *second + *millisecond / 1000;
  }
  return std::nullopt;
}

// From the last `label` on, or nothing.
std::string_view from_last(std::string_view text, std::string_view label) {
  return text.substr(std::min(text.rfind(label), text.size()));
}

// Whether anything follows the first number in `text`: one that ends a file may have lost digits.
bool number_is_closed(std::string_view text) {
  const std::size_t start = text.find_first_of("0123456789");
  return start != std::string_view::npos && text.find_first_not_of("0123456789.", start) != std::string_view::npos;
}

LoggedJob logged_job(const trainers::JobFile& settings) {
  trainers::DescribedJob described = trainers::describe_job({&settings, 1});
  LoggedJob job{.model = std::move(described.model), .statements = std::move(described.statements)};
  const auto count = [&](std::string_view key) {
    const Json value = stated_value(job.statements, key);
    return value.is_number() && value <= 2'000'000'000 ? value.get<int>() : 0;
  };
  const auto text = [&](std::string_view key) {
    const Json value = stated_value(job.statements, key);
    return value.is_string() ? value.get<std::string>() : "";
  };
  job.gpus = count("cluster.gpus");
  job.gpu = text("cluster.node.gpu");
  job.software = text("workload.software.base");
  job.global_batch = count("workload.global_batch");
  job.sequence_length = count("workload.sequence_length");
  const Names& formats = precision_names();
  if (const auto format = std::ranges::find(formats, text("workload.precision")); format != formats.end()) {
    job.precision = static_cast<Precision>(format - formats.begin());
  }
  try {
    read_keys(stated_workload(job.statements).value("plan", Json::object()), "workload.plan", "",
              [&](Keys& keys) { declare_plan(keys, job.plan); });
  } catch (const InputError& error) {
    throw error.in_file(settings.file);
  }
  const auto stated = [&](std::string_view names) {
    const trainers::Setting* found = trainers::find_setting(settings.parts.back().settings, names);
    return found == nullptr ? 0 : count_after(found->value, "");
  };
  job.layers = stated("num_layers model.num_layers");
  job.hidden = stated("hidden_size model.hidden_size");
  job.excerpt =
      !trainers::has_section(settings.parts.back().settings, "ffn_hidden_size model.ffn_hidden_size model.flavor");
  for (const OpenQuestion& question : job.statements.questions) {
    if (question.key.starts_with("workload.model")) job.model_trouble = question.reason;
  }
  if (described.model_doubted) job.model_trouble = "the log's own count of parameters disagrees with its settings";
  return job;
}

class TrainingLogReader {
 public:
  explicit TrainingLogReader(const std::string& file) : settings_(file) {}

  std::optional<trainers::JobFile> whole_settings() const {
    if (settings_.trainer().empty() || !settings_.is_whole()) return std::nullopt;
    trainers::JobFile job = settings_.job(settings_.trainer(), 0);
    job.remarks.emplace_back("the log times no step after the warm-up, so it only describes its job");
    return job;
  }

  void read_line(std::string_view written, bool terminated) {
    if (terminated || scan::contains(written, "end of arguments")) settings_.read_line(written);
    const std::string line = scan::lower(written);
    const bool timed = read_marked(line, megatron_time_label, terminated, &TrainingLogReader::read_megatron_step) ||
                       read_marked(line, nemo_time_label, terminated, &TrainingLogReader::read_nemo_step) ||
                       read_torchtitan_step(line);
    if (const auto allocated = number_after(line, "| max allocated:"); allocated && terminated) {
      peak_memory_ = std::max(peak_memory_, mebibytes(*allocated));
    }
    if (scan::contains(line, "epoch") && scan::contains(line, "%|")) {  // "Epoch 0: 5%|#   | 1/20 [00:21<06:46"
      total_steps_ = std::max(total_steps_, count_after(from_last(line, "%|"), "/"));
    }
    ends_inside_step_ = !terminated && !timed && (scan::contains(line, "consumed") || scan::contains(line, "dll"));
  }

  std::optional<TrainingLog> finish(const std::string& file) {
    TrainingLog log{.trainer = trainer_.empty() ? settings_.trainer() : trainer_, .peak_memory = peak_memory_};
    if (log.trainer.empty()) return std::nullopt;
    // While the batch ramps up, steps are shorter than they will be.
    const int batch = steps_.empty() ? 0 : steps_.rbegin()->second.batch;
    log.settings = settings_.job(log.trainer, batch > 0 ? batch : first_batch_);
    log.job = logged_job(log.settings);
    if (log.trainer == "torchtitan") time_torchtitan_steps(log.job);
    for (const auto& [number, step] : steps_) {
      if (step.batch == batch && step.time.value > 0) log.steps.push_back({number, step.time});
    }
    // A torchtitan step is timed from the line before, so its very first is left out already.
    if (log.steps.size() < (log.trainer == "torchtitan" ? 1U : 2U)) {
      throw InputError({file,
                        {},
                        {},
                        fmt::format("this {} log is cut short: timed steps after the warm-up are missing", log.trainer),
                        "give a log of ten steps or more"});
    }
    std::vector<Seconds> times;
    for (std::size_t i = log.steps.size() > 1 ? 1 : 0; i < log.steps.size(); ++i) times.push_back(log.steps[i].time);
    log.step_time = median_time(times);
    warn(log, times);
    std::ranges::move(job_warnings(log.job.statements), std::back_inserter(log.warnings));
    return log;
  }

 private:
  struct Step {
    Seconds time;
    int batch = 0;
    bool rounded = false;  // from a progress bar
    std::optional<double> time_of_day;
    double tokens_per_gpu_second = 0;
  };
  using StepReader = bool (TrainingLogReader::*)(std::string_view, std::string_view);

  // Calls `read` with the text before and after each `label`: several ranks' output may share a line.
  bool read_marked(std::string_view line, std::string_view label, bool terminated, StepReader read) {
    bool timed = false;
    for (std::size_t at = line.find(label); at != std::string_view::npos; at = line.find(label)) {
      const std::string_view before = line.substr(0, at);
      line.remove_prefix(at + label.size());
      const std::string_view after = line.substr(0, line.find(label));
      if (terminated || number_is_closed(after)) timed = (this->*read)(before, after) || timed;
    }
    return timed;
  }

  bool add_step(std::string_view trainer, std::optional<double> number, const Step& step) {
    if (!number || *number > 1e15 || step.time.value > 1e7 || (!trainer_.empty() && trainer_ != trainer)) return false;
    trainer_ = trainer;
    const auto [place, fresh] = steps_.emplace(static_cast<std::int64_t>(*number), step);
    if (place->second.rounded && !step.rounded) place->second = step;
    if (!fresh && !step.rounded && std::abs(step.time.value - place->second.time.value) > 0.2 * step.time.value) {
      restarted_ = true;
    }
    return true;
  }

  // "iteration 10/ 100 | ... | elapsed time per iteration (ms): 13031.4 | global batch size: 1024 |"
  bool read_megatron_step(std::string_view before, std::string_view after) {
    const auto in_milliseconds = number_after(after, "(ms)");
    const auto time = in_milliseconds ? in_milliseconds : number_after(after.substr(0, 40), "(s)");
    const std::string_view counter = from_last(before, "iteration ");
    total_steps_ = std::max(total_steps_, count_after(counter, "/"));
    const std::string_view batch = from_last(after, "global batch size");
    const int previous_batch = steps_.empty() ? 0 : steps_.rbegin()->second.batch;
    return time && add_step("megatron", number_after(counter, "iteration"),
                            {.time = in_milliseconds ? milliseconds(*time) : Seconds{*time},
                             .batch = number_is_closed(batch) ? count_after(batch, "size") : previous_batch});
  }

  // A progress bar ("global_step=3.000, train_step_timing in s=8.560"), DLLogger's text or its JSON.
  bool read_nemo_step(std::string_view before, std::string_view after) {
    const auto time = number_after(after, "");
    auto number = number_after(from_last(before, "global_step"), "global_step");
    if (!number) number = number_after(after, "global_step");
    if (number == 0.0 && first_batch_ == 0) {
      first_batch_ = count_after(from_last(before, "consumed_samples"), "samples");
    }
    return time && add_step("nemo", number, {.time = {*time}, .rounded = after.starts_with('=')});
  }

  // "2025-10-30 14:32:58,990 - root - INFO - step: 2 loss: 6.1098 memory: 2.49GiB(3.14%) tps: 177,138"
  bool read_torchtitan_step(std::string_view line) {
    const std::size_t at = line.find("step:");
    if (at == std::string_view::npos || !scan::contains(line, "loss:") || scan::contains(line, "validate")) {
      return false;
    }
    if (!scan::contains(line, "tps:") && !scan::contains(line, "wps:")) return false;
    peak_memory_ = std::max(peak_memory_, gibibytes(number_after(line, "memory:").value_or(0)));
    return add_step("torchtitan", number_after(line, "step:"),
                    {.time_of_day = last_precise_time_of_day(line.substr(0, at)),
                     .tokens_per_gpu_second = number_after(line, "ps:").value_or(0)});
  }

  // torchtitan prints no step time. Its time stamps give one; without them, its rate and the batch do.
  void time_torchtitan_steps(const LoggedJob& job) {
    const std::pair<const std::int64_t, Step>* previous = nullptr;
    for (auto& entry : steps_) {
      Step& step = entry.second;
      if (previous != nullptr && step.time_of_day && previous->second.time_of_day) {
        const double elapsed = *step.time_of_day - *previous->second.time_of_day;
        step.time = Seconds{std::round((elapsed < 0 ? elapsed + 86400 : elapsed) * 1000) / 1000} /
                    static_cast<double>(entry.first - previous->first);
      } else if (previous != nullptr && job.gpus > 0 && step.tokens_per_gpu_second >= 1) {
        step.time = {1.0 * job.global_batch * job.sequence_length / job.gpus / step.tokens_per_gpu_second};
      }
      previous = &entry;
    }
  }

  void warn(TrainingLog& log, const std::vector<Seconds>& times) const {
    const std::int64_t last = log.steps.back().step + (log.trainer == "nemo" ? 1 : 0);
    const std::int64_t stride = log.steps.size() > 1 ? log.steps.back().step - log.steps[log.steps.size() - 2].step : 1;
    const int total = total_steps_ > 0 ? total_steps_ : settings_.total_steps();
    if (last + stride <= total) {
      log.warnings.push_back(
          fmt::format("the log is cut short at step {} of {}; the later steps are missing", last, total));
    } else if (ends_inside_step_) {
      log.warnings.push_back(fmt::format("the log is cut short after step {}; the later steps are missing", last));
    }
    const auto far =
        std::ranges::count_if(times, [&](Seconds time) { return std::abs(time / log.step_time - 1) > 0.1; });
    if (times.size() < 5) {
      log.warnings.push_back(
          fmt::format("the median rests on only {} of the steps, and may still include warm-up", times.size()));
    } else if (far * 3 > std::ssize(times)) {
      log.warnings.push_back(
          fmt::format("step times are unsteady: {} of {} are over 10% from the median", far, times.size()));
    }
    if (restarted_) {
      log.warnings.emplace_back("step numbers repeat with other times; only the first run of each counts");
    }
  }

  TrainingSettings settings_;
  std::string trainer_;
  std::map<std::int64_t, Step> steps_;
  Bytes peak_memory_;
  int total_steps_ = 0;
  int first_batch_ = 0;
  bool restarted_ = false;
  bool ends_inside_step_ = false;
};

TrainingLogReader read_training_lines(std::string_view text, const std::string& file) {
  const std::string clean = clean_log(text);
  TrainingLogReader reader(file);
  for (std::string_view rest = clean; !rest.empty();) {
    const std::string_view line = scan::take_until(rest, '\n');
    reader.read_line(line, !rest.empty() || clean.ends_with('\n'));
  }
  return reader;
}

}  // namespace

std::optional<TrainingLog> read_training_log(std::string_view text, const std::string& file) {
  return read_training_lines(text, file).finish(file);
}

std::optional<trainers::JobFile> read_logged_settings(std::string_view text, const std::string& file) {
  return read_training_lines(text, file).whole_settings();
}

}  // namespace rackcast
