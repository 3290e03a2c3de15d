#include <iconv.h>

#include <cerrno>
#include <cstdint>
#include <memory>

#include "scenarios/io/files.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

std::string utf8_from_utf16(std::string_view bytes, const std::string& file) {
  iconv_t opened = ::iconv_open("UTF-8", "UTF-16");
  ensure(reinterpret_cast<std::intptr_t>(opened) != -1, "the C library cannot convert UTF-16");
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, ::iconv_close);
  std::string text(bytes.size() / 2 * 3, '\0');  // two bytes become at most three
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  if (::iconv(converter.get(), &from, &unread, &to, &room) != 0 && errno == EILSEQ) {
    throw InputError(
        {file, "offset " + std::to_string(from - bytes.data()), {}, "the UTF-16 text is broken", "save it as UTF-8"});
  }
  text.resize(text.size() - room);
  return text;
}

std::string with_plain_line_ends(std::string_view raw) {
  constexpr std::string_view byte_order_mark = "\uFEFF";  // joined files carry one at each seam
  std::string text;
  text.reserve(raw.size());
  while (!raw.empty()) {
    std::size_t used = 1;
    if (raw[0] == '\r') {
      // A terminal's capture ends lines in CR CR LF, and a progress bar in a lone CR.
      used = raw.starts_with("\r\r\n") ? 3 : raw.starts_with("\r\n") ? 2 : 1;
      text += '\n';
    } else if (raw[0] == byte_order_mark[0] && raw.starts_with(byte_order_mark)) {
      used = byte_order_mark.size();
    } else if (raw[0] != '\0') {  // a network file system leaves runs of zeros in the log of a job that was killed
      text += raw[0];
    }
    raw.remove_prefix(used);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& file) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return with_plain_line_ends(utf8_from_utf16(bytes, file));
  }
  return with_plain_line_ends(bytes);
}

}  // namespace rackcast
