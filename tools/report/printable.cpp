#include "tools/report/printable.hpp"

#include <algorithm>
#include <cctype>

namespace rackcast {
namespace {

int code_point_columns(char32_t c) {
  const auto within = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  if (within(0x300, 0x36f) || within(0x200b, 0x200f) || within(0xfe00, 0xfe0f)) return 0;
  const bool wide = within(0x1100, 0x115f) || within(0x2e80, 0xa4cf) || within(0xac00, 0xd7a3) ||
                    within(0xf900, 0xfaff) || within(0xff00, 0xff60) || within(0x1f300, 0x1faff) ||
                    within(0x20000, 0x3fffd);
  return wide ? 2 : 1;
}

// Whether the space at `at` stands between a figure and a short word, as in "400 Gb/s".
bool space_binds_unit(std::string_view text, std::size_t at) {
  if (at == 0 || std::isdigit(static_cast<unsigned char>(text[at - 1])) == 0) return false;
  return std::min(text.find_first_of(" ,.;)", at + 1), text.size()) - at <= 5;
}

}  // namespace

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
