#include "calibrate/readers/collective_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "calibrate/readers/log_text.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr int collective_rank_limit = 1 << 24;

// Bus bandwidth over algorithm bandwidth, as closely as the printed digits pin it down.
struct BusRatio {
  double low = 0, high = 1e9;
  bool allows(double ratio) const { return low <= ratio + 1e-9 && ratio - 1e-9 <= high; }
};

BusRatio measure_bus_ratio(const CollectiveTable& table) {
  std::vector<CollectiveTable::Side> sides;
  for (const auto& row : table.rows) {
    sides.push_back(row.out_of_place);
    if (row.in_place) sides.push_back(*row.in_place);
  }
  std::ranges::sort(sides, std::greater{}, &CollectiveTable::Side::algorithm_rate);
  BusRatio ratio;
  for (const auto& side : sides) {
    if (side.algorithm_rate <= side.rounding) break;
    const double low = (side.bus_rate - side.rounding) / (side.algorithm_rate + side.rounding);
    const double high = (side.bus_rate + side.rounding) / (side.algorithm_rate - side.rounding);
    if (low <= ratio.high && high >= ratio.low) ratio = {std::max(low, ratio.low), std::min(high, ratio.high)};
  }
  return ratio;
}

// What the columns show of the operation.
struct TableTraits {
  int shards = 1;  // size over count: the ranks, for the operations that count one rank's share
  bool rooted = false, reducing = false;
  bool both_checked = false;
  bool only_out_of_place_checked = false;  // all-to-all and send/receive cannot check in place
  bool names_no_reduction = false;
  BusRatio ratio;
};

TableTraits read_table_traits(const CollectiveTable& table) {
  const auto& row = *std::ranges::max_element(table.rows, {}, &CollectiveTable::Row::size);
  const double shards = row.count > 0 ? row.size / std::max(1.0, row.count * nccl_type_bytes(row.type)) : 1;
  TableTraits traits{.rooted = row.root >= 0, .ratio = measure_bus_ratio(table)};
  if (shards == std::floor(shards) && shards > 1 && shards < collective_rank_limit && nccl_type_bytes(row.type) > 0) {
    traits.shards = static_cast<int>(shards);
  }
  traits.names_no_reduction = row.reduction == "none";
  traits.reducing = !row.reduction.empty() && !traits.names_no_reduction;
  for (const auto& each : table.rows) {
    if (!each.in_place || !each.out_of_place.wrong) continue;
    (each.in_place->wrong ? traits.both_checked : traits.only_out_of_place_checked) = true;
  }
  return traits;
}

std::string_view infer_operation(const CollectiveTable& table, const TableTraits& traits, int listed_ranks) {
  if (traits.rooted) return traits.shards > 1 ? "" : traits.reducing ? "reduce" : "broadcast";
  if (traits.shards > 1) {
    if (traits.reducing) return "reduce_scatter";
    if (!traits.ratio.allows(1 - 1.0 / traits.shards)) return "";
    if (traits.only_out_of_place_checked) return "all_to_all";
    if (table.old_layout) return table.reduction_column ? "all_to_all" : "all_gather";
    return traits.both_checked && traits.names_no_reduction ? "all_gather" : "";
  }
  if (traits.ratio.high < 0.5 || traits.ratio.high > 1e6) return "";  // one rank, or no row large enough to tell
  if (traits.ratio.low > 1.1) return "all_reduce";
  // A ratio of 1 is send/receive, or an all-reduce on two ranks.
  if (traits.only_out_of_place_checked || !traits.reducing) return "send_recv";
  const bool beyond_two_ranks = listed_ranks > 2 && traits.ratio.high < 1.3;
  if (traits.both_checked || table.old_layout) return beyond_two_ranks ? "" : "all_reduce";
  return beyond_two_ranks ? "send_recv" : "";
}

// A name from outside the test counts only where the columns agree: a script may have echoed several commands.
bool hint_fits(std::string_view hint, const TableTraits& traits) {
  const bool rooted = hint == "reduce" || hint == "broadcast" || hint == "gather" || hint == "scatter";
  const bool whole = hint == "all_reduce" || hint == "reduce" || hint == "broadcast" || hint == "send_recv";
  return rooted == traits.rooted && (traits.shards == 1 || !whole) && (hint != "reduce_scatter" || traits.reducing);
}

// The ratio of an all-reduce is 2(n - 1)/n. Zero unless a single n fits.
int ranks_from_all_reduce_ratio(const BusRatio& ratio) {
  if (ratio.high >= 2) return 0;
  const double fewest = std::ceil(2 / (2 - ratio.low) - 1e-6);
  const double most = std::floor(2 / (2 - ratio.high) + 1e-6);
  return fewest == most && most >= 1 && most < collective_rank_limit ? static_cast<int>(most) : 0;
}

// Fills in what the device list says; returns whether it is whole.
bool read_devices(CollectiveTable& table, CollectiveRun& run, bool repeated_sizes) {
  auto& devices = table.devices;
  const auto is_first = [](const auto& device) { return device.rank == 0; };
  const auto lists = static_cast<int>(std::ranges::count_if(devices, is_first));
  if (lists > 1 && repeated_sizes) {
    run.independent_jobs = lists;
  } else if (lists > 1) {  // the earlier launches failed before their first row
    devices.erase(devices.begin(), std::find_if(devices.rbegin(), devices.rend(), is_first).base() - 1);
  }
  if (devices.empty()) return false;

  std::set<int> ranks, groups, members;
  std::set<std::string_view> hosts;
  for (const auto& device : devices) {
    ranks.insert(device.rank);
    groups.insert(device.group);
    if (device.group != devices[0].group) continue;
    members.insert(device.rank);
    hosts.insert(device.host);
  }
  const bool whole = !table.devices_elided && *ranks.rbegin() + 1 == std::ssize(ranks);
  run.gpu = devices[0].gpu;
  run.groups = static_cast<int>(groups.size());
  run.ranks = run.groups == 1 ? *ranks.rbegin() + 1 : static_cast<int>(members.size());
  if (whole) run.nodes = std::max(1, static_cast<int>(hosts.size()) / run.independent_jobs);
  return whole;
}

void settle_ranks(const CollectiveTable& table, const TableTraits& traits, bool whole_list, CollectiveRun& run) {
  const int listed = run.ranks;
  if (table.stated_ranks > 0) {
    run.ranks = table.stated_ranks;
  } else if (traits.shards > 1) {
    run.ranks = traits.shards;
  } else if (run.operation == "all_reduce") {
    const bool list_fits = listed > 0 && traits.ratio.allows(2 - 2.0 / listed);
    const int from_ratio = ranks_from_all_reduce_ratio(traits.ratio);
    if (!list_fits || !whole_list) run.ranks = from_ratio > 0 ? from_ratio : whole_list ? listed : 0;
  } else if (!whole_list) {
    run.ranks = 0;
  }
  if (run.ranks != listed) run.nodes = 0;
  if (table.stated_nodes > 0) run.nodes = table.stated_nodes;
  if (run.ranks > 0 && run.ranks <= run.gpus_per_process) run.nodes = 1;
}

void check_time_unit(const CollectiveTable& table, const std::string& file) {
  const auto& row = *std::ranges::max_element(table.rows, {}, &CollectiveTable::Row::size);
  const double printed = row.out_of_place.algorithm_rate;
  const double implied = row.size / row.out_of_place.time.value / 1e9;
  if (printed < 0.1 || (implied < 100 * printed && printed < 100 * implied)) return;
  throw InputError({file,
                    fmt::format("the row of {:.0f} bytes", row.size),
                    {},
                    "its time in microseconds does not match its bandwidth",
                    "give the table with its header, from nccl-tests of 2019 or later"});
}

void warn_about_run(CollectiveLog& log, const CollectiveTable& table, const CollectiveRun& run) {
  const std::string name = run.operation.empty() ? fmt::format("table {}", log.runs.size() + 1) : run.operation;
  const auto warn = [&](const std::string& text) { log.warnings.push_back(name + ": " + text); };
  if (!run.complete) {
    const double last = run.points.back().size.value;
    warn(fmt::format("the output is cut short after the row of {:.0f} bytes; {} missing", last,
                     table.largest_size >= 2 * last ? fmt::format("sizes up to {:.0f} are", table.largest_size)
                                                    : "the summary and any larger sizes are"));
  }
  if (const auto wrong = std::ranges::count_if(run.points, &MeasuredPoint::wrong_values)) {
    warn(fmt::format("validation failed, with wrong values in {} of {} rows; do not trust this run", wrong,
                     run.points.size()));
  }
  if (run.independent_jobs > 1) {
    warn(
        fmt::format("{} separate jobs of {} ranks each are interleaved, so nothing between them was measured; "
                    "build nccl-tests with MPI=1 to span nodes",
                    run.independent_jobs, run.ranks));
  }
  if (run.groups > 1) warn(fmt::format("{} groups of {} ranks ran side by side", run.groups, run.ranks));
  if (table.host_times) warn("its times are the host's (-C), not the collective's");
  if (run.operation.empty()) warn("neither the file nor its columns say which operation ran");
  if (run.ranks == 0 || run.nodes == 0) {
    warn(fmt::format("the device list is {}, so the number of {} is unknown",
                     table.devices.empty() ? "missing" : "incomplete", run.ranks == 0 ? "ranks" : "nodes"));
  }
}

}  // namespace

int nccl_type_bytes(std::string_view type) {
  if (type == "float" || type == "int32" || type == "uint32" || type == "int") return 4;
  if (type == "half" || type == "bfloat16") return 2;
  if (type == "double" || type == "int64" || type == "uint64") return 8;
  if (type == "int8" || type == "uint8" || type == "char") return 1;
  return type.starts_with("f8e") || type.starts_with("fp8_") ? 1 : 0;
}

std::string nccl_version_of_code(int code) {
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

std::string_view collective_test_operation(std::string_view name) {
  const auto key = [](std::string_view text) { return scan::replace_all(scan::lower(scan::trim(text)), "_", ""); };
  const std::string wanted = key(name.substr(0, name.find("_perf")));
  for (const std::string_view operation : {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast",
                                           "send_recv", "reduce", "gather", "scatter", "hypercube", "all_to_all_v"}) {
    if (key(operation) == wanted) return operation;
  }
  return {};
}

void add_collective_run(CollectiveLog& log, CollectiveTable table, const std::string& file) {
  check_time_unit(table, file);
  CollectiveRun run{.gpus_per_process = table.gpus_per_process, .complete = table.finished};
  std::set<double> sizes;
  bool repeated_sizes = false;
  for (const auto& row : table.rows) {
    const auto is_wrong = [&](const auto& side) { return !table.old_layout && side.wrong.value_or(0) > 0; };
    run.points.push_back({{row.size},
                          row.out_of_place.time,
                          gigabytes_per_second(row.out_of_place.bus_rate),
                          is_wrong(row.out_of_place) || (row.in_place && is_wrong(*row.in_place))});
    repeated_sizes = (row.size > 0 && !sizes.insert(row.size).second) || repeated_sizes;
  }
  const bool whole_list = read_devices(table, run, repeated_sizes);
  const TableTraits traits = read_table_traits(table);

  run.operation = table.stated_operation;
  if (run.operation.empty()) {
    run.operation = infer_operation(table, traits, std::max(run.ranks, table.stated_ranks));
    if (run.operation.empty() && hint_fits(table.hinted_operation, traits)) run.operation = table.hinted_operation;
    run.operation_inferred = !run.operation.empty() && run.operation != table.hinted_operation;
  }
  settle_ranks(table, traits, whole_list, run);
  warn_about_run(log, table, run);
  log.runs.push_back(std::move(run));
}

std::optional<Operation> CollectiveRun::simulated_operation() const {
  using enum Operation;
  for (const Operation known : {all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, send_recv}) {
    if (operation_name(known) == operation) return known;
  }
  return std::nullopt;
}

std::vector<MeasuredPoint> CollectiveRun::curve() const {
  std::map<double, std::vector<MeasuredPoint>> by_size;
  for (const MeasuredPoint& point : points) {
    if (point.size.value > 0 && !point.wrong_values) by_size[point.size.value].push_back(point);
  }
  std::vector<MeasuredPoint> merged;
  for (const auto& [size, repeats] : by_size) {
    std::vector<Seconds> times(repeats.size());
    std::ranges::transform(repeats, times.begin(), &MeasuredPoint::time);
    const Seconds time = median_time(std::move(times));
    merged.push_back({{size}, time, repeats[0].bus_rate * (repeats[0].time / time)});
  }
  return merged;
}

}  // namespace rackcast
