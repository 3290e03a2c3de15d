#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <protozero/pbf_writer.hpp>

#include "scenarios/import/chakra.hpp"
#include "scenarios/import/chakra_schema.hpp"

namespace rackcast {
namespace {

// A file is a row of messages, each behind its length.
void append_chakra_record(std::string& file, const std::string& message) {
  protozero::add_varint_to_buffer(&file, message.size());
  file += message;
}

void add_number_attribute(protozero::pbf_writer& message, protozero::pbf_tag_type field, const char* name,
                          chakra::AttributeField type, std::int64_t value) {
  protozero::pbf_writer attribute(message, field);
  attribute.add_string(chakra::attribute_name, name);
  attribute.add_int64(type, value);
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

void write_node_attributes(protozero::pbf_writer& message, const TraceNode& node, int rank) {
  const auto add = [&](const char* name, chakra::AttributeField type, std::int64_t value) {
    add_number_attribute(message, chakra::attribute, name, type, value);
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
    protozero::pbf_writer group(message, chakra::attribute);
    group.add_string(chakra::attribute_name, "pg_name");
    group.add_string(chakra::string_value, node.group);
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

std::string groups_node(const TraceGroups& groups, std::uint64_t id) {
  std::string list;
  for (const auto& [name, ranks] : groups) {
    list += fmt::format(R"({}{{"pg_name": "{}", "ranks": {}}})", list.empty() ? "" : ", ", name, rank_list(ranks));
  }
  std::string bytes;
  protozero::pbf_writer message(bytes);
  message.add_uint64(chakra::id, id);
  message.add_string(chakra::name, "## process_group:init ##");
  message.add_enum(chakra::type, chakra::metadata);
  protozero::pbf_writer(message, chakra::inputs).add_string(chakra::values, "['[" + list + "]']");
  return bytes;
}

}  // namespace

void write_chakra(const TraceStream::Rank& trace, int rank, const TextSink& sink) {
  const TraceGroups& groups = trace.head.groups;
  const int world_size = trace.head.world_size;
  std::string head;
  protozero::pbf_writer metadata(head);
  metadata.add_string(chakra::version, std::string(written_chakra_version));
  if (world_size > 0) {
    add_number_attribute(metadata, chakra::metadata_attribute, "world_size", chakra::int64_value, world_size);
  }
  // The format has no end mark, so only this shows a cut between two nodes.
  const std::int64_t nodes = static_cast<std::int64_t>(trace.nodes) + (groups.empty() ? 0 : 1);
  add_number_attribute(metadata, chakra::metadata_attribute, "node_count", chakra::int64_value, nodes);
  std::string file;
  append_chakra_record(file, head);
  if (!groups.empty()) append_chakra_record(file, groups_node(groups, trace.unused_id));
  double rounded_off = 0;
  trace.each([&](const TraceNode& node) {
    const double micros = node.duration / microseconds(1);
    const double whole = micros > 0 ? std::max(0.0, std::round(micros + rounded_off)) : 0;
    rounded_off += micros - whole;
    std::string bytes;
    protozero::pbf_writer message(bytes);
    message.add_uint64(chakra::id, node.id);
    message.add_string(chakra::name, node.name);
    message.add_enum(chakra::type, chakra_type(node.kind));
    message.add_packed_uint64(chakra::control_dependencies, node.control_dependencies.begin(),
                              node.control_dependencies.end());
    message.add_packed_uint64(chakra::data_dependencies, node.data_dependencies.begin(), node.data_dependencies.end());
    message.add_int64(chakra::start_micros, std::llround(node.start / microseconds(1)));
    message.add_int64(chakra::duration_micros, std::llround(whole));
    write_node_attributes(message, node, rank);
    append_chakra_record(file, bytes);
    if (file.size() < usual_piece_bytes) return;
    sink(file);
    file.clear();
  });
  sink(file);
}

std::string write_chakra(const RankTrace& trace, int rank) {
  std::string file;
  write_chakra(stream_of(trace), rank, [&](std::string_view piece) { file += piece; });
  return file;
}

std::string write_chakra_groups(const TraceGroups& groups) {
  std::string lines;
  for (const auto& [name, ranks] : groups) {
    lines += fmt::format("{}\n  \"{}\": {}", lines.empty() ? "" : ",", name, rank_list(ranks));
  }
  return "{" + lines + "\n}\n";
}

}  // namespace rackcast
