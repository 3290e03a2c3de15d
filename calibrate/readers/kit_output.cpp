#include "calibrate/readers/kit_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "calibrate/readers/json_fields.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

double kit_figure(const Json& entry, std::string_view key) {
  const auto value = field::number(entry, key);
  if (field::has(entry, key) && (!value || *value < 0)) {
    refuse(std::string(key), scan::excerpt(field::member(entry, key).dump()), "it is not a measurement",
           "give the file as the kit wrote it");
  }
  return value.value_or(0);
}

std::string kit_text(const Json& entry, std::string_view key) { return std::string(field::text(entry, key)); }

std::vector<std::string> kit_texts(const Json& entry, std::string_view key) {
  std::vector<std::string> texts;
  for (const Json& each : field::list(entry, key)) texts.emplace_back(field::text(each));
  return texts;
}

// Reads each entry of a list, and names its place in any error.
template <class Read>
auto read_kit_list(const Json& parent, std::string_view key, Read read) {
  std::vector<decltype(read(parent))> items;
  for (const Json& entry : field::list(parent, key)) {
    try {
      items.push_back(read(entry));
    } catch (const InputError& error) {
      Fault fault = error.fault();
      fault.key = fmt::format("{}.{}.{}", key, items.size(), fault.key);
      throw InputError(std::move(fault));
    }
  }
  return items;
}

KitOutput::Device read_kit_device(const Json& entry) {
  return {.rank = field::count(entry, "rank"),
          .host = kit_text(entry, "host"),
          .name = kit_text(entry, "name"),
          .power_limit = {kit_figure(entry, "power_limit_w")},
          .default_power_limit = {kit_figure(entry, "default_power_limit_w")},
          .load = {{kit_figure(entry, "sustained_flops_per_s")}, kit_texts(entry, "throttle_reasons")}};
}

MeasuredPoint read_kit_point(const Json& entry) {
  return {.size = {field::positive(entry, "bytes")},
          .time = {field::positive(entry, "time_s")},
          .wrong_values = field::has(entry, "correct") && !field::flag(entry, "correct")};
}

KitOutput::Collective read_kit_collective(const Json& entry) {
  CollectiveRun run{.operation = kit_text(entry, "operation"),
                    .ranks = field::count(entry, "ranks"),
                    .nodes = field::count(entry, "nodes"),
                    .gpus_per_process = 1,
                    .points = read_kit_list(entry, "points", read_kit_point)};
  const auto operation = run.simulated_operation();
  const double factor = operation && run.ranks > 0 ? bus_factor(*operation, run.ranks) : 1;
  for (MeasuredPoint& point : run.points) point.bus_rate = point.size / point.time * factor;
  return {kit_text(entry, "scope"), field::flag(entry, "shares_gpu"), std::move(run)};
}

KitOutput::Overlap read_kit_overlap(const Json& entry) {
  return {.operation = kit_text(entry, "operation"),
          .ranks = field::count(entry, "ranks"),
          .nodes = field::count(entry, "nodes"),
          .shares_gpu = field::flag(entry, "shares_gpu"),
          .product_alone = {kit_figure(entry, "product_alone_s")},
          .product_overlapped = {kit_figure(entry, "product_overlapped_s")}};
}

KitOutput::SoakSample read_kit_soak(const Json& entry) {
  return {field::count(entry, "rank"), {kit_figure(entry, "flops_per_s")}};
}

KitOutput read_kit_document(const Json& document) {
  if (field::count(document, "version") != 1) {
    refuse("version", scan::excerpt(field::member(document, "version").dump()), "only version 1 is known",
           "use the Rackcast release that the kit came with");
  }
  return {.complete = field::flag(document, "complete"),
          .ranks = field::count(document, "ranks"),
          .nodes = field::count(document, "nodes"),
          .gpus_per_node = field::count(document, "gpus_per_node"),
          .gpus = read_kit_list(document, "gpus", read_kit_device),
          .kernels = read_kit_list(document, "kernels", read_kernel_timing),
          .collectives = read_kit_list(document, "collectives", read_kit_collective),
          .overlap = read_kit_list(document, "overlap", read_kit_overlap),
          .soak = read_kit_list(document, "soak", read_kit_soak),
          .notes = kit_texts(document, "notes"),
          .warnings = kit_texts(document, "warnings")};
}

}  // namespace

bool is_kit_output(const Json& document) { return field::text(document, "format") == "rackcast-measure"; }

KitOutput read_kit_output(const Json& document, const std::string& file) {
  KitOutput kit;
  try {
    kit = read_kit_document(document);
  } catch (const InputError& error) {
    throw error.in_file(file);
  }
  // A kit that writes warnings has its own for this.
  const bool says_sharing = !kit.warnings.empty();
  if (!kit.complete) kit.warnings.emplace_back("the run was cut short, so its later measurements are missing");
  if (std::ranges::any_of(kit.notes, [](const std::string& note) { return scan::contains(note, "quick run"); })) {
    kit.warnings.emplace_back("it is a --quick run, too rough to calibrate from; measure again without that flag");
  }
  std::erase_if(kit.collectives, [](const auto& each) { return each.run.points.empty(); });
  for (KitOutput::Collective& each : kit.collectives) {
    each.run.complete = kit.complete || &each != &kit.collectives.back();
    if (!kit.gpus.empty()) each.run.gpu = kit.gpus[0].name;
    if (std::ranges::any_of(each.run.points, &MeasuredPoint::wrong_values)) {
      kit.warnings.push_back(
          fmt::format("{} gave wrong values; do not trust this run", scan::excerpt(each.run.operation)));
    }
  }
  if (!says_sharing && std::ranges::any_of(kit.collectives, &KitOutput::Collective::shares_gpu)) {
    kit.warnings.emplace_back("ranks shared a GPU, so the collectives' times say nothing about any link");
  }
  return kit;
}

}  // namespace rackcast
