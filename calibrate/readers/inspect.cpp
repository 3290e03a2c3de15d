#include "calibrate/readers/inspect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "calibrate/readers/json_fields.hpp"
#include "calibrate/readers/log_text.hpp"
#include "scenarios/import/chakra.hpp"
#include "scenarios/import/model_config.hpp"
#include "scenarios/io/encoding.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/yaml.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// As one document, JSON takes over ten times its size in memory. Traces are streamed instead.
constexpr Bytes largest_json_document = mebibytes(32);

using MaybeContent = std::optional<Inspection::Content>;

bool is_measurement_line(const Json& record) {
  return is_kernel_timing(record) || (field::has(record, "scenario") && field::has(record, "measured"));
}

void add_measurement_line(MeasurementLines& lines, const Json& record, const std::string& place) {
  try {
    if (!is_measurement_line(record)) {
      refuse({}, {}, "this is not a measurement record", "give it a scenario and what was measured");
    }
    if (is_kernel_timing(record)) {
      lines.kernels.push_back(read_kernel_timing(record));
    } else {
      ++lines.records;
    }
  } catch (const InputError& error) {
    throw error.in_file(place);
  }
}

bool starts_like_json(std::string_view text) {
  text = scan::trim(text);
  if (text.starts_with("```")) text = scan::trim(text.substr(std::min(text.find('\n'), text.size())));
  // As Python prints a dictionary: a model's config is worth a word about quotes, but a launcher's settings start a
  // log.
  if (text.starts_with("{'")) return scan::contains(text, "'model_type'");
  if (text.starts_with('[')) text = scan::trim(text.substr(1));
  return text.starts_with('{') || text.starts_with("//") || text.starts_with("/*") || text.starts_with("[[") ||
         text == "]";
}

MaybeContent read_json_document(std::string_view text, Inspection& found) {
  if (!starts_like_json(text)) return std::nullopt;
  if (static_cast<double>(text.size()) > largest_json_document.value) {
    throw InputError(
        {found.file, {}, {}, "it is JSON of over 32 MiB, and not a trace", "check that it is the right file"});
  }
  const Json document = parse_json(text, found.file);
  if (is_kit_output(document)) return read_kit_output(document, found.file);
  if (is_collective_json(document)) return read_collective_json({document}, found.file);
  if (is_model_config(document)) return import_model_config(document, found.file);
  if (const auto& list = field::list(document); is_measurement_line(list.empty() ? document : list[0])) {
    MeasurementLines lines;
    if (list.empty()) add_measurement_line(lines, document, found.file);
    for (const Json& record : list) add_measurement_line(lines, record, found.file);
    return lines;
  }
  if (field::has(document, "workload") || field::has(document, "cluster")) return OwnFile{OwnFile::scenario};
  if (field::member(document, "parameters").is_object()) return OwnFile{OwnFile::profile};
  return std::nullopt;
}

// Trainers' files have a `cluster` too, but none has a `workload` beside it.
MaybeContent read_yaml_scenario(std::string_view text, Inspection& found) {
  const auto has_key = [&](const std::string& key) {
    return text.starts_with(key) || scan::contains(text, "\n" + key);
  };
  if (!has_key("workload:") || !has_key("cluster:") || !is_yaml(text, found.file)) return std::nullopt;
  parse_yaml(text, found.file);
  return OwnFile{OwnFile::scenario};
}

MaybeContent read_json_lines(std::string_view text, Inspection& found) {
  const auto mentions = [&](std::string_view key) { return scan::contains(text, key); };
  if (!mentions("\"busBw\"") && !mentions("\"out_of_place\"") && !mentions("\"kernel\"") && !mentions("\"measured\"")) {
    return std::nullopt;
  }
  if (mentions("\"rackcast-measure\"") && !mentions("\"measured\"")) {
    return std::nullopt;  // broken, not its entries alone
  }
  const std::string clean = clean_log(text);
  std::vector<Json> collectives;
  MeasurementLines lines;
  std::vector<int> broken;
  int number = 0;
  for (std::string_view rest = clean; !rest.empty();) {
    const std::string_view line = scan::trim(scan::take_until(rest, '\n'));
    ++number;
    if (!scan::contains(line, "{") || line.starts_with("//") || line.starts_with('#')) continue;
    Json record = static_cast<double>(line.size()) > largest_json_document.value ? Json() : json_in_line(line);
    if (is_collective_json(record)) {
      collectives.push_back(std::move(record));
    } else if (is_measurement_line(record)) {
      add_measurement_line(lines, record, fmt::format("{}:{}", found.file, number));
    } else {
      broken.push_back(number);
    }
  }
  if (collectives.empty() && lines.records == 0 && lines.kernels.empty()) return std::nullopt;
  if (!broken.empty()) {
    found.warnings.push_back(fmt::format("line {} is cut short or is not a record, so it is missing{}", broken[0],
                                         broken.size() > 1 ? fmt::format(", as are {} more", broken.size() - 1) : ""));
  }
  if (!collectives.empty()) return read_collective_json(collectives, found.file);
  return lines;
}

template <auto Read>
MaybeContent read_log_file(std::string_view text, Inspection& found) {
  auto log = Read(text, found.file);
  return log ? MaybeContent(std::move(*log)) : std::nullopt;
}

// Every reader would otherwise search the whole of a checkpoint given by mistake.
bool is_binary(std::string_view bytes) {
  constexpr std::size_t sample_size = 4096;
  const std::string_view sample = bytes.substr(bytes.size() / 2, sample_size);
  const auto foreign = [](unsigned char c) { return c > 0 && c < ' ' && c != '\x1b' && (c < '\b' || c > '\r'); };
  return std::ranges::count_if(sample, foreign) > std::ptrdiff_t{sample_size / 50};
}

// Of a cluster or a job. A log that times no step still describes its job.
MaybeContent read_description(std::string_view text, const std::string& file, const FileStore& files, bool may_be_log) {
  const std::string uncoloured = scan::contains(text, "\x1b[") ? clean_log(text) : "";
  if (auto cluster = find_cluster_file(uncoloured.empty() ? text : uncoloured, file, files)) return std::move(*cluster);
  if (auto job = may_be_log ? read_logged_settings(text, file) : std::nullopt) return inspect_job(std::move(*job));
  if (auto job = trainers::read_job_file(text, file, files)) return inspect_job(std::move(*job));
  return std::nullopt;
}

// A job's output may hold several things, such as a topology before a test: the one that measures most comes first.
Inspection::Content recognise(std::string_view text, Inspection& found, const FileStore& files) {
  if (scan::trim(text).empty()) throw InputError({found.file, {}, {}, "it is empty", "check that the job wrote to it"});
  if (is_profiler_trace(text)) return read_profiler_trace(text, found.file);
  if (std::optional<JobTrace> jobs = find_job_trace(text, found.file)) return std::move(*jobs);
  if (is_request_trace(text)) return read_request_trace(text, found.file);

  std::optional<Fault> fault;
  for (const auto read : {read_json_document, read_yaml_scenario, read_log_file<read_training_log>,
                          read_log_file<read_collective_log>, read_json_lines, read_log_file<read_node_topology>}) {
    try {
      if (MaybeContent content = read(text, found)) {
        if (fault && fault->file == found.file && fault->key.empty()) found.warnings.push_back(fault->problem);
        return std::move(*content);
      }
    } catch (const InputError& error) {
      // A log may start with a brace, so a syntax error (which has a line and column) gives way to any later finding.
      if (read == read_json_document && error.fault().file == found.file && !error.fault().key.empty()) throw;
      if (!fault || fault->file != found.file) fault = error.fault();
    }
  }
  try {
    if (MaybeContent content = read_description(text, found.file, files, fault.has_value())) return std::move(*content);
  } catch (const InputError& error) {
    // The start of a log may look like a table or a configuration, and then fails as one on its very first line.
    const bool named_so = has_yaml_name(found.file) || scan::lower(found.file).ends_with(".toml");
    const bool from_a_log = (fault && fault->file == found.file) || error.fault().file.starts_with(found.file + ":1:");
    if (named_so || !from_a_log) throw;
  }
  throw InputError(fault.value_or(Fault{
      found.file,
      {},
      {},
      "it is not a kind of file that Rackcast knows, or is cut short before its figures",
      "give the output of nccl-tests, nvidia-smi topo -m or rackcast-measure, a Megatron, NeMo or torchtitan log, "
      "a launch script or a trainer's configuration, "
      "a PyTorch profiler or Chakra trace, a trace of requests, a model's config.json, a cluster's file (Slurm's "
      "configuration or listings, ibnetdiscover, NCCL's XML), or jobs with their submissions, GPUs and durations"}));
}

}  // namespace

Inspection inspect(const std::string& path, const FileStore& files) {
  const std::string file = path == "-" ? "standard input" : path;
  // A trace's prefix stands for all of its ranks, and a rank's file for itself.
  if (!files.exists(path) && (files.exists(path + ".0.et") || files.exists(path + ".0.et.gz"))) {
    return {file, summarise_trace(load_chakra(path, files))};
  }
  std::string content = files.read_bytes(path, largest_inspected_file);
  if (path.ends_with(".et") || path.ends_with(".et.gz") || starts_like_chakra(content)) {
    return {file, summarise_trace({read_chakra(content, file)})};
  }
  if (is_binary(content)) {
    throw InputError({file, {}, {}, "it is neither text nor a Chakra trace", "check that it is the right file"});
  }
  content = decode_text(content, file);
  return inspect_text(content, file, files);
}

Inspection inspect_text(std::string_view text, const std::string& file, const FileStore& files) {
  Inspection found{.file = file};
  found.content = recognise(text, found, files);
  std::visit(
      [&](const auto& content) {
        if constexpr (requires { content.warnings; }) {
          found.warnings.insert(found.warnings.end(), content.warnings.begin(), content.warnings.end());
        }
      },
      found.content);
  return found;
}

std::string_view inspection_kind(const Inspection& inspection) {
  if (const auto* own = std::get_if<OwnFile>(&inspection.content)) {
    return own->kind == OwnFile::scenario ? "scenario" : "profile";
  }
  if (const auto* cluster = std::get_if<ClusterFile>(&inspection.content)) return cluster_file_kind(*cluster);
  // In the order of Inspection::Content.
  constexpr std::array<std::string_view, 12> kinds = {
      "collective_log", "node_topology", "training_log", "profiler_trace", "kit_output", "model_config",
      "slurm_topology", "measurements",  "chakra_trace", "request_trace",  "job_trace",  "job_file"};
  static_assert(kinds.size() + 1 == std::variant_size_v<Inspection::Content>);
  return kinds.at(inspection.content.index());
}

}  // namespace rackcast
