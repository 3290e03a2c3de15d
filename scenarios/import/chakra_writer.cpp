#include <fmt/core.h>

#include <cmath>

#include "scenarios/import/chakra.hpp"
#include "scenarios/import/chakra_schema.hpp"
#include "scenarios/import/chakra_wire.hpp"

namespace rackcast {
namespace {

std::string number_attribute(std::string_view name, chakra::AttributeField type, std::int64_t value) {
  return WireWriter().bytes(chakra::attribute_name, name).integer(type, static_cast<std::uint64_t>(value)).written();
}

chakra::NodeType chakra_type(TraceNodeKind kind) {
  switch (kind) {
    case TraceNodeKind::send:
      return chakra::send;
    case TraceNodeKind::receive:
      return chakra::receive;
    case TraceNodeKind::collective:
      return chakra::collective;
    default:
      return chakra::compute;
  }
}

void write_node_attributes(WireWriter& message, const TraceNode& node, int rank) {
  const auto add = [&](std::string_view name, chakra::AttributeField type, std::int64_t value) {
    message.bytes(chakra::attribute, number_attribute(name, type, value));
  };
  const auto size = static_cast<std::int64_t>(std::ceil(node.size.value));
  add("is_cpu_op", chakra::bool_value, node.kind == TraceNodeKind::host ? 1 : 0);
  if (node.kind < TraceNodeKind::send) {
    if (node.work.value > 0) add("num_ops", chakra::int64_value, std::llround(node.work.value));
    if (size > 0) add("tensor_size", chakra::uint64_value, size);
    if (node.stream != 0) add(node.kind == TraceNodeKind::host ? "tid" : "stream", chakra::int64_value, node.stream);
    return;
  }
  add("comm_size", chakra::int64_value, size);
  if (node.kind == TraceNodeKind::collective) {
    add("comm_type", chakra::int64_value, static_cast<std::int64_t>(node.collective));
    if (node.remote_share < 1) add("remote_millionths", chakra::int64_value, std::llround(node.remote_share * 1e6));
    message.bytes(
        chakra::attribute,
        WireWriter().bytes(chakra::attribute_name, "pg_name").bytes(chakra::string_value, node.group).written());
    return;
  }
  const bool sends = node.kind == TraceNodeKind::send;
  add(sends ? "comm_src" : "comm_dst", chakra::int32_value, rank);
  if (node.peer) add(sends ? "comm_dst" : "comm_src", chakra::int32_value, *node.peer);
  add("comm_tag", chakra::int32_value, node.tag);
}

std::string rank_list(const std::vector<int>& ranks) {
  std::string list;
  for (const int rank : ranks) list += fmt::format("{}{}", list.empty() ? "" : ", ", rank);
  return "[" + list + "]";
}

std::string groups_node(const RankTrace& trace) {
  std::uint64_t id = 0;
  for (const TraceNode& node : trace.nodes) id = std::max(id, node.id + 1);
  std::string list;
  for (const auto& [name, ranks] : trace.groups) {
    list += fmt::format(R"({}{{"pg_name": "{}", "ranks": {}}})", list.empty() ? "" : ", ", name, rank_list(ranks));
  }
  return WireWriter()
      .integer(chakra::id, id)
      .bytes(chakra::name, "## process_group:init ##")
      .integer(chakra::type, chakra::metadata)
      .bytes(chakra::inputs, WireWriter().bytes(chakra::values, "['[" + list + "]']").written())
      .written();
}

}  // namespace

std::string write_chakra(const RankTrace& trace, int rank) {
  WireWriter metadata;
  metadata.bytes(chakra::version, written_chakra_version);
  if (trace.world_size > 0) {
    metadata.bytes(chakra::metadata_attribute, number_attribute("world_size", chakra::int64_value, trace.world_size));
  }
  // The format has no end mark, so only this shows a cut between two nodes.
  const std::int64_t nodes = std::ssize(trace.nodes) + (trace.groups.empty() ? 0 : 1);
  metadata.bytes(chakra::metadata_attribute, number_attribute("node_count", chakra::int64_value, nodes));
  WireWriter file;
  file.record(metadata.written());
  if (!trace.groups.empty()) file.record(groups_node(trace));
  double rounded_off = 0;
  for (const TraceNode& node : trace.nodes) {
    const double micros = node.duration / microseconds(1);
    const double whole = micros > 0 ? std::max(0.0, std::round(micros + rounded_off)) : 0;
    rounded_off += micros - whole;
    WireWriter message;
    message.integer(chakra::id, node.id)
        .bytes(chakra::name, node.name)
        .integer(chakra::type, chakra_type(node.kind))
        .packed(chakra::control_dependencies, node.control_dependencies)
        .packed(chakra::data_dependencies, node.data_dependencies)
        .integer(chakra::start_micros, std::llround(node.start / microseconds(1)))
        .integer(chakra::duration_micros, std::llround(whole));
    write_node_attributes(message, node, rank);
    file.record(message.written());
  }
  return file.written();
}

std::string write_chakra_groups(const Trace& trace) {
  TraceGroups groups;
  for (const RankTrace& rank : trace) groups.insert(rank.groups.begin(), rank.groups.end());
  std::string lines;
  for (const auto& [name, ranks] : groups) {
    lines += fmt::format("{}\n  \"{}\": {}", lines.empty() ? "" : ",", name, rank_list(ranks));
  }
  return "{" + lines + "\n}\n";
}

}  // namespace rackcast
