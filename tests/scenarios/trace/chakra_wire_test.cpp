#include "scenarios/import/chakra_wire.hpp"

#include <cstdint>
#include <string>
#include <vector>

#include "scenarios/import/chakra.hpp"
#include "tests/reading.hpp"

namespace rackcast::wire_tests {
namespace {

using namespace std::string_literals;

TEST_CASE("what protozero rejects is refused at its offset in the file") {
  const auto first_field = [](const std::string& bytes) { WireReader(bytes, 40).field(); };
  CHECK_REFUSED(first_field("\x00\x01"s), "offset 40: the trace is damaged: a field has a number");
  CHECK_REFUSED(first_field("\x0b"), "offset 40: the trace is damaged: a field has the unknown wire type 3");
  for (const std::string& cut : {"\x88"s, "\x08"s, "\x08\x80"s, "\x09wxyz"s, "\x0dxyz"s}) {
    CHECK_REFUSED(first_field(cut), "offset 40: the trace is cut short");
  }
  // A length of 2^32 + 1 is not 1.
  CHECK_REFUSED(first_field("\x0a\x81\x80\x80\x80\x10x"), "4294967297 bytes should follow, and 1 do");
  std::vector<std::uint64_t> list;
  CHECK_REFUSED(WireReader("\x0a\x02\x01\x80", 40).field().append_integers(list), "offset 42: the trace is cut short");
}

TEST_CASE("a field of the wrong wire type is refused") {
  CHECK_REFUSED(WireReader("\x0a\x01x", 40).field().integer(),
                "offset 40: the trace is damaged: field 1 is not a number");
  CHECK_REFUSED(WireReader("\x10\x01", 40).field().message(), "offset 40: the trace is damaged: field 2 is a number");
}

TEST_CASE("a written node has protobuf's shortest encoding") {
  TraceNode node;
  node.id = 300;
  node.name = "k";
  node.kind = TraceNodeKind::compute;
  node.data_dependencies = {1, 128};
  node.duration = microseconds(5);
  // 33 bytes: id, name, type 4, two packed dependencies, start, duration, and the attribute is_cpu_op in field 27.
  CHECK(write_chakra({.nodes = {node}}, 0)
            .ends_with("\x21\x08\xac\x02\x12\x01k\x18\x04\x2a\x03\x01\x80\x01\x30\x00\x38\x05"
                       "\x52\x0e\x0a\x09is_cpu_op\xd8\x01\x00"s));
}

}  // namespace
}  // namespace rackcast::wire_tests
