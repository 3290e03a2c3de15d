#include "scenarios/import/chakra_wire.hpp"

#include <fmt/core.h>

#include <utility>

#include "sim/error.hpp"

namespace rackcast {
namespace {

// Calls protozero, and turns what it throws into a refusal at `offset`.
template <typename Read>
auto read_wire(std::size_t offset, const Read& read) {
  try {
    return read();
  } catch (const protozero::varint_too_long_exception&) {
    refuse_wire(offset, "the trace is damaged: a number has more than ten bytes");
  } catch (const protozero::invalid_tag_exception&) {
    refuse_wire(offset, "the trace is damaged: a field has a number that protobuf does not allow");
  } catch (const protozero::exception&) {
    refuse_wire(offset, "the trace is cut short or damaged: a number does not end");
  }
}

}  // namespace

void refuse_wire(std::size_t offset, std::string problem) {
  refuse(fmt::format("offset {}", offset), "", std::move(problem),
         "check that it is a whole Chakra trace, or copy it again");
}

// Not by `get_view`, which wants a tag before the length, and reads only a length's lowest 32 bits.
WireReader WireReader::delimited() {
  const char* inside = rest().data();
  const char* end = inside + rest().size();
  const std::uint64_t length = read_wire(offset(), [&] { return protozero::decode_varint(&inside, end); });
  const auto left = static_cast<std::size_t>(end - inside);
  if (length > left) {
    refuse_wire(offset(),
                fmt::format("the trace is cut short or damaged: {} bytes should follow, and {} do", length, left));
  }
  reader_ = protozero::pbf_reader(inside + length, left - length);
  return WireReader({inside, length}, end_ - left);
}

WireReader::Field WireReader::field() {
  Field field{.offset = offset()};
  read_wire(field.offset, [&] {
    try {
      reader_.next();
    } catch (const protozero::unknown_pbf_wire_type_exception&) {
      refuse_wire(field.offset, fmt::format("the trace is damaged: a field has the unknown wire type {}",
                                            static_cast<unsigned>(reader_.wire_type())));
    }
    field.number = reader_.tag();
    // Each getter asserts its wire type.
    if (reader_.has_wire_type(protozero::pbf_wire_type::varint)) {
      field.bits = reader_.get_uint64();
    } else if (reader_.has_wire_type(protozero::pbf_wire_type::fixed64)) {
      field.bits = reader_.get_fixed64();
    } else if (reader_.has_wire_type(protozero::pbf_wire_type::fixed32)) {
      field.bits = reader_.get_fixed32();
    } else {
      const WireReader inner = delimited();
      field.is_number = false;
      field.bytes = inner.rest();
      field.bytes_offset = inner.offset();
    }
  });
  return field;
}

std::uint64_t WireReader::Field::integer() const {
  if (!is_number) refuse_wire(offset, fmt::format("the trace is damaged: field {} is not a number", number));
  return bits;
}

WireReader WireReader::Field::message() const {
  if (is_number) refuse_wire(offset, fmt::format("the trace is damaged: field {} is a number", number));
  return WireReader(bytes, bytes_offset);
}

void WireReader::Field::append_integers(std::vector<std::uint64_t>& list) const {
  if (is_number) {
    list.push_back(bits);
    return;
  }
  read_wire(bytes_offset, [&] {
    const char* end = bytes.data() + bytes.size();
    for (const char* next = bytes.data(); next != end;) list.push_back(protozero::decode_varint(&next, end));
  });
}

}  // namespace rackcast
