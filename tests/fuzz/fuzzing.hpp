#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "sim/error.hpp"

// Each input goes through every parser of a group. A parser may accept it or throw InputError: any other exception,
// a sanitizer's report, a hang or a large allocation is a find.
extern "C" {
int fuzz_scenario(const std::uint8_t* data, std::size_t size);
int fuzz_inspect(const std::uint8_t* data, std::size_t size);
int fuzz_chakra(const std::uint8_t* data, std::size_t size);
}

namespace rackcast::fuzzing {

inline const std::string input_name = "./input";

inline std::string_view bytes_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

template <class Read>
bool accepts(const Read& read) {
  try {
    read();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace rackcast::fuzzing
