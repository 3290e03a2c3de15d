#include "scenarios/import/chakra_wire.hpp"

#include <fmt/core.h>

#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr unsigned varint_more = 0x80;
constexpr unsigned varint_bits = 7;
constexpr unsigned wire_type_bits = 3;

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t left = bytes.size(); left > 0; --left) {
    value = value << 8U | static_cast<unsigned char>(bytes[left - 1]);
  }
  return value;
}

}  // namespace

void refuse_wire(std::size_t offset, std::string problem) {
  refuse(fmt::format("offset {}", offset), "", std::move(problem),
         "check that it is a whole Chakra trace, or copy it again");
}

std::string_view WireReader::take(std::uint64_t count, std::size_t declared_at) {
  if (count > rest_.size()) {
    refuse_wire(declared_at, fmt::format("the trace is cut short or damaged: {} bytes should follow, and {} do", count,
                                         rest_.size()));
  }
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  offset_ += count;
  return taken;
}

std::uint64_t WireReader::varint() {
  const std::size_t start = offset_;
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += varint_bits) {
    if (done()) refuse_wire(start, "the trace is cut short or damaged: a number does not end");
    const auto byte = static_cast<unsigned char>(take(1, start).front());
    value |= static_cast<std::uint64_t>(byte & (varint_more - 1)) << shift;
    if (byte < varint_more) return value;
  }
  refuse_wire(start, "the trace is damaged: a number has more than ten bytes");
}

WireReader WireReader::delimited() {
  const std::size_t start = offset_;
  const std::uint64_t length = varint();
  const std::size_t inside = offset_;
  return WireReader(take(length, start), inside);
}

WireReader::Field WireReader::field() {
  Field field{.offset = offset_};
  const std::uint64_t tag = varint();
  const std::uint64_t type = tag & ((1U << wire_type_bits) - 1);
  field.number = tag >> wire_type_bits;
  field.type = static_cast<WireType>(type);
  if (field.number == 0) refuse_wire(field.offset, "the trace is damaged: a field has the number 0");
  if (field.type == WireType::varint) {
    field.bits = varint();
  } else if (field.type == WireType::fixed64 || field.type == WireType::fixed32) {
    field.bits = little_endian(take(field.type == WireType::fixed64 ? 8 : 4, field.offset));
  } else if (field.type == WireType::delimited) {
    const WireReader inner = delimited();
    field.bytes = inner.rest();
    field.bytes_offset = inner.offset();
  } else {
    refuse_wire(field.offset, fmt::format("the trace is damaged: a field has the unknown wire type {}", type));
  }
  return field;
}

std::uint64_t WireReader::Field::integer() const {
  if (type == WireType::delimited) {
    refuse_wire(offset, fmt::format("the trace is damaged: field {} is no number", number));
  }
  return bits;
}

WireReader WireReader::Field::message() const {
  if (type != WireType::delimited) {
    refuse_wire(offset, fmt::format("the trace is damaged: field {} is a number", number));
  }
  return WireReader(bytes, bytes_offset);
}

void WireReader::Field::append_integers(std::vector<std::uint64_t>& list) const {
  if (type != WireType::delimited) {
    list.push_back(bits);
    return;
  }
  for (WireReader packed = message(); !packed.done();) list.push_back(packed.varint());
}

void WireWriter::varint(std::uint64_t value) {
  for (; value >= varint_more; value >>= varint_bits) written_ += static_cast<char>(value | varint_more);
  written_ += static_cast<char>(value);
}

WireWriter& WireWriter::integer(int field, std::uint64_t value) {
  varint(static_cast<std::uint64_t>(field) << wire_type_bits);
  varint(value);
  return *this;
}

WireWriter& WireWriter::record(std::string_view value) {
  varint(value.size());
  written_ += value;
  return *this;
}

WireWriter& WireWriter::bytes(int field, std::string_view value) {
  varint(static_cast<std::uint64_t>(field) << wire_type_bits | static_cast<unsigned>(WireType::delimited));
  return record(value);
}

WireWriter& WireWriter::packed(int field, const std::vector<std::uint64_t>& values) {
  WireWriter list;
  for (const std::uint64_t value : values) list.varint(value);
  return values.empty() ? *this : bytes(field, list.written());
}

}  // namespace rackcast
