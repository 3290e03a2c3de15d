#pragma once

#include <string>
#include <string_view>

// A user's text may hold characters that steer a terminal or reorder their neighbours. No output passes them on.

namespace rackcast {

struct CodePoint {
  char32_t value = 0;
  std::size_t bytes = 1;
  bool valid = true;

  // A control character, a mark of direction or a stray byte.
  bool unsafe() const;
};

// Of text that is not empty. A byte that starts no valid UTF-8 stands for itself.
CodePoint first_code_point(std::string_view text);

// Valid UTF-8 in which line breaks and tabs are spaces, and whatever else is unsafe is spelt out ("\x1b", "\u202e").
std::string printable(std::string_view text);
// The same, but line feeds stay.
std::string printable_lines(std::string_view text);
// The same JSON document, with escapes for the unsafe characters that JSON allows bare.
std::string printable_json(std::string json);
// One word for a POSIX shell, which the shell turns back into exactly `text`.
std::string shell_word(std::string_view text);

}  // namespace rackcast
