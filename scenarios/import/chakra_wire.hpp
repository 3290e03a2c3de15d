#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast {

// Reads one protobuf message through protozero, for files that may be damaged: every fault, a field of the wrong type
// included, is an InputError whose key is the offset in the file.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes, std::size_t offset = 0)
      : reader_(bytes.data(), bytes.size()), end_(offset + bytes.size()) {}

  bool done() const { return reader_.length() == 0; }
  std::size_t offset() const { return end_ - reader_.length(); }
  std::string_view rest() const { return {reader_.data().data(), reader_.length()}; }

  // A length, then that many bytes.
  WireReader delimited();

  struct Field {
    std::uint32_t number = 0;
    bool is_number = true;
    std::size_t offset = 0;  // of its tag
    std::uint64_t bits = 0;  // of a number of any width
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
  protozero::pbf_reader reader_;
  std::size_t end_;  // the offset of the message's end
};

[[noreturn]] void refuse_wire(std::size_t offset, std::string problem);

}  // namespace rackcast
