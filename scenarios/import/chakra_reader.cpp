#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <protozero/varint.hpp>

#include "scenarios/import/chakra.hpp"
#include "scenarios/import/chakra_schema.hpp"
#include "scenarios/import/chakra_wire.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr double largest_traced_size = 0x1p50;
constexpr std::uint64_t longest_traced_micros = 1'000'000'000'000;  // eleven days
constexpr std::size_t longest_traced_name = 200;

// Writers differ in the type that they give an attribute, so any number serves.
struct ChakraAttribute {
  std::string_view name;
  std::size_t offset = 0;
  std::optional<std::int64_t> number;
  std::optional<std::string_view> text;

  explicit ChakraAttribute(WireReader message) : offset(message.offset()) {
    while (!message.done()) {
      const WireReader::Field field = message.field();
      if (field.number == chakra::attribute_name) {
        name = field.message().rest();
      } else if (field.number == chakra::string_value) {
        text = field.message().rest();
      } else if (field.number % 2 == 1 && field.number <= chakra::bool_value) {
        number = decode(field);
      }
    }
  }

  static std::optional<std::int64_t> decode(const WireReader::Field& field) {
    const std::uint64_t bits = field.integer();
    const auto whole = [](double value) {
      return std::abs(value) < 0x1p63 ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
    };
    switch (field.number) {
      case chakra::double_value:
        return whole(std::bit_cast<double>(bits));
      case chakra::float_value:
        return whole(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
      case chakra::sint32_value:
      case chakra::sint64_value:
        return protozero::decode_zigzag64(bits);
      case chakra::int32_value:
      case chakra::sfixed32_value:
        return static_cast<std::int32_t>(bits);
      default:
        return static_cast<std::int64_t>(bits);
    }
  }

  std::int64_t integer() const {
    if (!number) refuse_wire(offset, fmt::format("the attribute {} is not a number", name));
    return *number;
  }

  double amount(double largest) const {
    const auto value = static_cast<double>(integer());
    if (value < 0 || value > largest) {
      refuse_wire(offset, fmt::format("the attribute {} is {}, which cannot be", name, integer()));
    }
    return value;
  }
};

// A node as the file has it: what it means depends on fields that may come in any order.
class ChakraNode {
 public:
  explicit ChakraNode(WireReader message) {
    while (!message.done()) read_field(message.field());
  }

  TraceNode finish(std::size_t offset) {
    node_.offset = offset;
    node_.kind = kind(offset);
    const bool communicates = node_.kind >= TraceNodeKind::send;
    if (communicates) node_.size = call_size_.value_or(Bytes{});
    if (node_.kind == TraceNodeKind::host) node_.stream = thread_;
    node_.peer = node_.kind == TraceNodeKind::send ? destination_ : source_;
    if (node_.kind != TraceNodeKind::collective) return std::move(node_);
    if (!collective_ || *collective_ < 0 || *collective_ >= trace_collective_count) {
      refuse_wire(offset,
                  fmt::format("the collective node {} has {} comm_type", node_.id, collective_ ? "an unknown" : "no"));
    }
    node_.collective = static_cast<TraceCollective>(*collective_);
    if (!call_size_ && node_.collective != TraceCollective::barrier) {
      refuse_wire(offset, fmt::format("the collective node {} has no comm_size", node_.id));
    }
    return std::move(node_);
  }

  // Empty unless it is a metadata node.
  std::string_view metadata() const { return type_ == chakra::metadata ? input_values_ : ""; }

 private:
  TraceNodeKind kind(std::size_t offset) const {
    if (type_ > chakra::collective) {
      refuse_wire(offset, fmt::format("node {} has the unknown type {}", node_.id, type_));
    }
    if (type_ <= chakra::metadata) return TraceNodeKind::marker;
    if (type_ <= chakra::compute) return on_host_ ? TraceNodeKind::host : TraceNodeKind::compute;
    // PyTorch records the host's side of a call too, with no size.
    if (on_host_ && !call_size_) return TraceNodeKind::host;
    if (type_ == chakra::collective) return TraceNodeKind::collective;
    return type_ == chakra::send ? TraceNodeKind::send : TraceNodeKind::receive;
  }

  void read_field(const WireReader::Field& field) {
    switch (field.number) {
      case chakra::id:
        node_.id = field.integer();
        break;
      case chakra::name:
        node_.name = field.message().rest().substr(0, longest_traced_name);
        break;
      case chakra::type:
        type_ = field.integer();
        break;
      case chakra::control_dependencies:
        field.append_integers(node_.control_dependencies);
        break;
      case chakra::data_dependencies:
        field.append_integers(node_.data_dependencies);
        break;
      case chakra::start_micros:
        node_.start = microseconds(static_cast<double>(field.integer()));
        break;
      case chakra::duration_micros:
        if (field.integer() > longest_traced_micros) {
          refuse_wire(field.offset, fmt::format("a node lasts {} us, which cannot be", field.integer()));
        }
        node_.duration = microseconds(static_cast<double>(field.integer()));
        break;
      case chakra::inputs:
        for (WireReader inputs = field.message(); !inputs.done();) {
          const WireReader::Field inner = inputs.field();
          if (inner.number == chakra::values) input_values_ = inner.message().rest();
        }
        break;
      case chakra::attribute:
        read_attribute(ChakraAttribute(field.message()));
        break;
      default:
        break;
    }
  }

  void read_attribute(const ChakraAttribute& attribute) {
    const std::string_view name = attribute.name;
    if (name == "is_cpu_op") on_host_ = attribute.integer() != 0;
    if (name == "num_ops") node_.work = {attribute.amount(0x1p63)};
    if (name == "tensor_size") node_.size = {attribute.amount(largest_traced_size)};
    if (name == "comm_type") collective_ = attribute.integer();
    if (name == "comm_size") call_size_ = Bytes{attribute.amount(largest_traced_size)};
    if (name == "comm_src") source_ = attribute.integer();
    if (name == "comm_dst") destination_ = attribute.integer();
    if (name == "comm_tag") node_.tag = attribute.integer();
    if (name == "stream") node_.stream = attribute.number.value_or(0);
    if (name == "tid") thread_ = attribute.number.value_or(0);
    if (name == "remote_millionths") node_.remote_share = static_cast<float>(attribute.amount(1e6) / 1e6);
    if (name == "pg_name") {
      node_.group = attribute.number ? std::to_string(*attribute.number)
                                     : std::string(attribute.text.value_or("").substr(0, longest_traced_name));
    }
  }

  TraceNode node_;
  std::uint64_t type_ = chakra::invalid;
  bool on_host_ = false;
  std::int64_t thread_ = 0;
  std::optional<std::int64_t> collective_, source_, destination_;
  std::optional<Bytes> call_size_;
  std::string_view input_values_;
};

// PyTorch writes its process groups as a list, in Python's notation, of one string of JSON.
void read_chakra_groups(std::string_view values, std::size_t offset, RankTrace& trace) {
  if (values.size() < 4 || values.find("pg_name") == std::string_view::npos) return;
  Json groups;
  try {
    groups = parse_json(values.substr(2, values.size() - 4), "");
  } catch (const InputError& error) {
    refuse_wire(offset, "the list of process groups is not JSON: " + error.fault().problem);
  }
  for (const Json& group : groups) {
    if (!group.contains("pg_name") || !group.contains("ranks") || !group["ranks"].is_array()) {
      refuse_wire(offset, "a process group lacks its pg_name or its list of ranks");
    }
    const Json& name = group["pg_name"];
    std::vector<int> ranks;
    for (const Json& rank : group["ranks"]) {
      if (!rank.is_number_unsigned() || rank.get<std::uint64_t>() >= most_gpus) {
        refuse_wire(offset, "a process group has a rank that cannot be");
      }
      ranks.push_back(rank.get<int>());
    }
    const std::string key =
        name.is_string() ? name.get<std::string>() : name.dump(-1, ' ', false, Json::error_handler_t::replace);
    // The default group is every rank, and so tells how many there were.
    if (key == "0" && trace.world_size == 0) {
      const Json size = group.value("group_size", Json(ranks.size()));
      if (size.is_number_unsigned() && size.get<std::uint64_t>() <= most_gpus) trace.world_size = size.get<int>();
    }
    trace.groups[key] = std::move(ranks);
  }
}

// Returns the count of nodes that the file promises; only Rackcast's own files do.
double read_chakra_metadata(WireReader message, RankTrace& trace) {
  double nodes = 0;
  while (!message.done()) {
    const WireReader::Field field = message.field();
    if (field.number == chakra::version) trace.version = field.message().rest().substr(0, longest_traced_name);
    if (field.number != chakra::metadata_attribute) continue;
    const ChakraAttribute attribute(field.message());
    if (attribute.name == "world_size") trace.world_size = static_cast<int>(attribute.amount(most_gpus));
    if (attribute.name == "node_count") nodes = attribute.amount(largest_traced_size);
    if (attribute.name == "schema" && trace.version.empty()) {
      trace.version = attribute.text.value_or("").substr(0, longest_traced_name);
    }
  }
  return nodes;
}

}  // namespace

RankTrace read_chakra(std::string_view bytes, const std::string& file, std::size_t most_nodes, bool may_be_idle) {
  RankTrace trace{.file = file};
  try {
    if (bytes == unfinished_export_mark) {
      refuse("", "", "an export was stopped while it replaced this trace's files", "export the trace again");
    }
    WireReader records(bytes);
    if (records.done()) refuse_wire(0, "the file is empty");
    const double promised = read_chakra_metadata(records.delimited(), trace);
    if (records.done() && !may_be_idle) refuse_wire(records.offset(), "the trace ends before its first node");
    while (!records.done()) {
      const std::size_t offset = records.offset();
      const WireReader record = records.delimited();
      if (record.done()) refuse_wire(offset, "the trace is damaged: a node is empty");
      if (trace.nodes.size() == most_nodes) {
        refuse(fmt::format("offset {}", offset), "",
               fmt::format("the trace's files have more than {} nodes between them", most_trace_nodes),
               "record fewer steps, or give rank 0 alone");
      }
      ChakraNode node(record);
      read_chakra_groups(node.metadata(), offset, trace);
      trace.nodes.push_back(node.finish(offset));
    }
    if (static_cast<double>(trace.nodes.size()) < promised) {
      refuse_wire(records.offset(), fmt::format("the trace is cut short: it ends after {} of its {:.0f} nodes",
                                                trace.nodes.size(), promised));
    }
  } catch (const InputError& error) {
    throw error.in_file(file);
  }
  return trace;
}

bool starts_like_chakra(std::string_view bytes) {
  try {
    WireReader records(bytes);
    RankTrace trace;
    read_chakra_metadata(records.delimited(), trace);
    const ChakraNode first(records.delimited());
    // Text can pass for protobuf by chance, but never holds the tag of a node's type.
    return bytes.substr(0, records.offset()).find('\x18') != std::string_view::npos;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace rackcast
