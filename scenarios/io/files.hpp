#pragma once

#include <string>
#include <string_view>

#include "sim/quantity.hpp"

namespace rackcast {

// A file's bytes ("-" is standard input), unpacked if gzipped. Throws InputError if unreadable or above `limit`.
std::string read_bytes(const std::string& path, Bytes limit);

// UTF-8 with plain line feeds, from UTF-8, or from UTF-16 behind its byte-order mark. A stray byte in UTF-8 is kept, so
// that it spoils only the word that holds it.
std::string decode_text(std::string_view bytes, const std::string& file);

std::string read_text(const std::string& path, Bytes limit);

// Writes the whole file or leaves what was there untouched. Throws InputError where the path cannot be written.
void write_atomically(const std::string& path, std::string_view content);

}  // namespace rackcast
