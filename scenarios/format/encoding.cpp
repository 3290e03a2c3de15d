#include <algorithm>
#include <array>
#include <cstdint>

#include "scenarios/format/files.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t encoding_sample_bytes = 4096;

void append_code_point(std::string& text, std::uint32_t code) {
  if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) code = 0xFFFD;
  const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<std::uint32_t, 4> lead = {0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead[following] | code >> (6 * following));
  for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

// UTF-16 (`width` 2) or UTF-32 (4) as UTF-8.
std::string narrow_text(std::string_view bytes, std::size_t width, bool big_endian) {
  const auto unit_at = [&](std::size_t at) {
    std::uint32_t unit = 0;
    for (std::size_t i = 0; i < width; ++i) {
      unit = unit << 8 | static_cast<unsigned char>(bytes[at + (big_endian ? i : width - 1 - i)]);
    }
    return unit;
  };
  std::string text;
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    std::uint32_t code = unit_at(at);
    if (code >> 10 == 0xD800 >> 10 && at + 2 * width <= bytes.size() && unit_at(at + width) >> 10 == 0xDC00 >> 10) {
      at += width;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit_at(at) & 0x3FF);
    }
    append_code_point(text, code);
  }
  return text;
}

// Unmarked UTF-16 shows as a zero in every other byte; `high` is where in each pair.
bool looks_like_utf16(std::string_view bytes, std::size_t high) {
  const std::size_t pairs = std::min(bytes.size(), encoding_sample_bytes) / 2;
  std::size_t ascii = 0;
  for (std::size_t i = 0; i < pairs; ++i) ascii += bytes[2 * i + high] == 0 && bytes[2 * i + 1 - high] != 0 ? 1 : 0;
  return 2 * ascii > pairs;
}

// The length of the well-formed multi-byte character that `bytes` starts with, or 0.
std::size_t utf8_character_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const std::size_t length = lead < 0xC2 || lead > 0xF4 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (length == 0 || bytes.size() < length) return 0;
  for (std::size_t i = 1; i < length; ++i) {
    if ((bytes[i] & 0xC0) != 0x80) return 0;
  }
  const auto second = static_cast<unsigned char>(bytes[1]);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool unassignable = (lead == 0xED && second > 0x9F) || (lead == 0xF4 && second > 0x8F);
  return overlong || unassignable ? 0 : length;
}

std::uint32_t windows_1252_code_point(unsigned char byte) {
  constexpr std::u16string_view upper = u"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  static_assert(upper.size() == 32);
  return byte < 0xA0 ? upper[byte - 0x80] : byte;
}

void refuse_binary(std::string_view bytes, const std::string& file) {
  const auto refuse_kind = [&](const char* kind, const char* remedy) {
    throw InputError({file, {}, {}, std::string("it is ") + kind + ", not text", remedy});
  };
  if (bytes.starts_with("PK\3\4")) refuse_kind("a zip archive or a workbook", "unpack it, or save the sheet as CSV");
  if (bytes.starts_with("\xD0\xCF\x11\xE0")) refuse_kind("an Office document", "save it as CSV or plain text");
  if (bytes.starts_with("%PDF-")) refuse_kind("a PDF", "give the original file");
  if (bytes.starts_with("{\\rtf")) refuse_kind("an RTF document", "save it as plain text");
  if (bytes.starts_with("\xFD\x37zXZ") || bytes.starts_with("\x28\xB5\x2F\xFD") || bytes.starts_with("BZh9")) {
    refuse_kind("a compressed file", "unpack it first (only gzip is read directly)");
  }
  if (bytes.size() > 262 && bytes.substr(257, 5) == "ustar" && bytes[99] == 0) {
    refuse_kind("a tar archive", "unpack it first");
  }
  // Zeros do not count: a network file system leaves runs of them in the log of a job that was killed.
  const std::string_view sample = bytes.substr(0, encoding_sample_bytes);
  const auto controls = std::ranges::count_if(sample, [](char c) { return c > 0 && c < 27 && (c < 7 || c > 13); });
  if (static_cast<std::size_t>(controls) * 32 > sample.size()) {
    refuse_kind("binary data", "check that it is the right file");
  }
}

// Bytes that are not UTF-8 are taken for Windows-1252 one by one, so that one stray byte spoils nothing else.
std::string plain_utf8(std::string_view bytes, const std::string& file) {
  refuse_binary(bytes, file);
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    std::size_t used = 1;
    const auto byte = static_cast<unsigned char>(bytes[0]);
    if (byte == '\r') {
      // A terminal's capture ends lines in CR CR LF, and a progress bar in a lone CR.
      used = bytes.starts_with("\r\r\n") ? 3 : bytes.starts_with("\r\n") ? 2 : 1;
      text += '\n';
    } else if (byte < 0x80) {
      const bool end_of_file_mark = byte == 0x1A && bytes.size() == 1;
      if (byte != 0 && !end_of_file_mark) text += bytes[0];
    } else if (const std::size_t length = utf8_character_length(bytes)) {
      used = length;
      // Joined files carry a byte-order mark at each seam.
      if (!bytes.starts_with("\xEF\xBB\xBF")) text += bytes.substr(0, length);
    } else {
      append_code_point(text, windows_1252_code_point(byte));
    }
    bytes.remove_prefix(used);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& file) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return plain_utf8(narrow_text(bytes, 4, false), file);
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return plain_utf8(narrow_text(bytes, 4, true), file);
  if (bytes.starts_with("\xFF\xFE") || looks_like_utf16(bytes, 1))
    return plain_utf8(narrow_text(bytes, 2, false), file);
  if (bytes.starts_with("\xFE\xFF") || looks_like_utf16(bytes, 0)) return plain_utf8(narrow_text(bytes, 2, true), file);
  return plain_utf8(bytes, file);
}

}  // namespace rackcast
