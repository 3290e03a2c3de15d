#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// As much of protobuf's wire format as Chakra uses.

namespace rackcast {

enum class WireType { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

// Reads within one message. Every fault is an InputError whose key is the offset in the file.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes, std::size_t offset = 0) : rest_(bytes), offset_(offset) {}

  bool done() const { return rest_.empty(); }
  std::size_t offset() const { return offset_; }
  std::string_view rest() const { return rest_; }

  std::uint64_t varint();
  // A length, then that many bytes.
  WireReader delimited();

  struct Field {
    std::uint64_t number = 0;
    WireType type = WireType::varint;
    std::size_t offset = 0;  // of its tag
    std::uint64_t bits = 0;  // of any type but `delimited`
    std::string_view bytes;
    std::size_t bytes_offset = 0;

    // Each refuses a field of another type.
    std::uint64_t integer() const;
    WireReader message() const;
    // Packed or not.
    void append_integers(std::vector<std::uint64_t>& list) const;
  };
  Field field();

 private:
  std::string_view take(std::uint64_t count, std::size_t declared_at);

  std::string_view rest_;
  std::size_t offset_;
};

[[noreturn]] void refuse_wire(std::size_t offset, std::string problem);

class WireWriter {
 public:
  WireWriter& integer(int field, std::uint64_t value);
  WireWriter& bytes(int field, std::string_view value);
  WireWriter& packed(int field, const std::vector<std::uint64_t>& values);
  // A length and then the bytes, with no tag.
  WireWriter& record(std::string_view value);

  const std::string& written() const { return written_; }

 private:
  void varint(std::uint64_t value);

  std::string written_;
};

}  // namespace rackcast
