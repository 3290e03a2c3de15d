#pragma once

#include <string>
#include <string_view>

namespace rackcast {

// UTF-8 with plain line feeds, from UTF-8, or from UTF-16 behind its byte-order mark. A stray byte in UTF-8 is kept, so
// that it spoils only the word that holds it.
std::string decode_text(std::string_view bytes, const std::string& file);

}  // namespace rackcast
