#include "tools/report/printable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>
#include <cctype>

namespace rackcast {
namespace {

struct CodePoint {
  char32_t value = 0;
  std::size_t bytes = 1;
  bool valid = true;
};

// A byte that starts no valid sequence stands for itself.
CodePoint first_code_point(std::string_view text) {
  namespace utf = boost::nowide::utf;
  const char* end = text.data();
  const utf::code_point value = utf::utf_traits<char>::decode(end, text.data() + text.size());
  if (!utf::is_valid_codepoint(value)) return {static_cast<unsigned char>(text[0]), 1, false};
  return {value, static_cast<std::size_t>(end - text.data())};
}

bool is_control(char32_t c) { return c < 0x20 || (c >= 0x7f && c < 0xa0); }
bool overrides_direction(char32_t c) { return (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069); }

int code_point_columns(char32_t c) {
  const auto within = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  if (within(0x300, 0x36f) || within(0x200b, 0x200f) || within(0xfe00, 0xfe0f)) return 0;
  const bool wide = within(0x1100, 0x115f) || within(0x2e80, 0xa4cf) || within(0xac00, 0xd7a3) ||
                    within(0xf900, 0xfaff) || within(0xff00, 0xff60) || within(0x1f300, 0x1faff) ||
                    within(0x20000, 0x3fffd);
  return wide ? 2 : 1;
}

std::string neutralised(std::string_view text, bool keep_line_feeds) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    const auto value = static_cast<unsigned>(point.value);
    if (value == '\n' && keep_line_feeds) {
      safe += '\n';
    } else if (value == '\n' || value == '\r' || value == '\t') {
      safe += ' ';
    } else if (!point.valid || is_control(point.value)) {
      safe += fmt::format("\\x{:02x}", value);
    } else if (overrides_direction(point.value)) {
      safe += fmt::format("\\u{:04x}", value);
    } else {
      safe += text.substr(0, point.bytes);
    }
    text.remove_prefix(point.bytes);
  }
  return safe;
}

// Whether the space at `at` stands between a figure and a short word, as in "400 Gb/s".
bool space_binds_unit(std::string_view text, std::size_t at) {
  if (at == 0 || std::isdigit(static_cast<unsigned char>(text[at - 1])) == 0) return false;
  return std::min(text.find_first_of(" ,.;)", at + 1), text.size()) - at <= 5;
}

}  // namespace

std::string printable(std::string_view text) { return neutralised(text, false); }
std::string printable_lines(std::string_view text) { return neutralised(text, true); }

int display_width(std::string_view text) {
  int width = 0;
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    width += code_point_columns(point.value);
    text.remove_prefix(point.bytes);
  }
  return width;
}

std::vector<std::string> wrap_text(std::string_view text, int width) {
  std::vector<std::string> lines;
  do {
    std::size_t end = 0, free_space = 0, any_space = 0;
    for (int used = 0; end < text.size();) {
      if (text[end] == ' ') any_space = end;
      if (text[end] == ' ' && !space_binds_unit(text, end)) free_space = end;
      const CodePoint point = first_code_point(text.substr(end));
      used += code_point_columns(point.value);
      if (used > width && end > 0) break;
      end += point.bytes;
    }
    if (end < text.size() && any_space > 0) end = free_space > 0 ? free_space : any_space;
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  } while (!text.empty());
  return lines;
}

}  // namespace rackcast
