#include "scenarios/io/safe_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>

namespace rackcast {
namespace {

bool is_control(char32_t c) { return c < 0x20 || (c >= 0x7f && c < 0xa0); }

// Unicode's Bidi_Control characters, and its separators of lines and paragraphs.
bool changes_direction(char32_t c) {
  return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

// `spell` is given each unsafe code point and its bytes, and returns what stands for them.
template <class Spell>
std::string with_unsafe_spelt(std::string_view text, Spell spell) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    const std::string_view bytes = text.substr(0, point.bytes);
    if (point.unsafe()) {
      safe += spell(point, bytes);
    } else {
      safe += bytes;
    }
    text.remove_prefix(point.bytes);
  }
  return safe;
}

std::string neutralised(std::string_view text, bool keep_line_feeds) {
  return with_unsafe_spelt(text, [&](const CodePoint& point, std::string_view /*bytes*/) -> std::string {
    const auto value = static_cast<unsigned>(point.value);
    if (value == '\n' && keep_line_feeds) return "\n";
    if (value == '\n' || value == '\r' || value == '\t') return " ";
    return value <= 0xff ? fmt::format("\\x{:02x}", value) : fmt::format("\\u{:04x}", value);
  });
}

}  // namespace

bool CodePoint::unsafe() const { return !valid || is_control(value) || changes_direction(value); }

CodePoint first_code_point(std::string_view text) {
  namespace utf = boost::nowide::utf;
  const char* end = text.data();
  const utf::code_point value = utf::utf_traits<char>::decode(end, text.data() + text.size());
  if (!utf::is_valid_codepoint(value)) return {static_cast<unsigned char>(text[0]), 1, false};
  return {value, static_cast<std::size_t>(end - text.data())};
}

std::string printable(std::string_view text) { return neutralised(text, false); }
std::string printable_lines(std::string_view text) { return neutralised(text, true); }

std::string printable_json(std::string json) {
  if (std::ranges::all_of(json, [](unsigned char c) { return c < 0x7f; })) return json;
  // Within strings, JSON has escaped all that is below a space. What is left of that is its own layout.
  return with_unsafe_spelt(json, [](const CodePoint& point, std::string_view bytes) {
    return point.value < 0x20 ? std::string(bytes) : fmt::format("\\u{:04x}", static_cast<unsigned>(point.value));
  });
}

std::string shell_word(std::string_view text) {
  std::string quoted;
  for (const char c : text) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return "'" +
         with_unsafe_spelt(quoted,
                           [](const CodePoint& point, std::string_view bytes) -> std::string {
                             // The shell would drop a line feed from the end of what printf prints.
                             if (point.value == '\n') return "\n";
                             std::string octal;
                             for (const char byte : bytes)
                               octal += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
                             return "'\"$(printf '" + octal + "')\"'";
                           }) +
         "'";
}

}  // namespace rackcast
