#include "scenarios/io/encoding.hpp"

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/endian/arithmetic.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <string>

#include "sim/error.hpp"

namespace rackcast {
namespace {

template <typename Unit>
std::string utf8_from_utf16(std::string_view bytes, const std::string& file) {
  const auto* first = reinterpret_cast<const Unit*>(bytes.data());
  const std::size_t units = bytes.size() / sizeof(Unit);
  const Unit* last = first + units;
  // A log that was cut short may end in half a character.
  if (boost::locale::utf::utf_traits<Unit>::is_first_surrogate(last[-1])) --last;
  try {
    return boost::locale::conv::utf_to_utf<char>(first, last, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    throw InputError({file, {}, {}, "the UTF-16 text is broken", "save it as UTF-8"});
  }
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& file) {
  std::string text = bytes.starts_with("\xFF\xFE")   ? utf8_from_utf16<boost::endian::little_uint16_t>(bytes, file)
                     : bytes.starts_with("\xFE\xFF") ? utf8_from_utf16<boost::endian::big_uint16_t>(bytes, file)
                                                     : std::string(bytes);
  // A terminal's capture ends lines in CR CR LF, which takes two passes, and a progress bar in a lone CR.
  for (int pass = 0; pass < 2; ++pass) boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  // Joined files carry a byte-order mark at each seam.
  boost::erase_all(text, "\uFEFF");
  // A network file system leaves runs of zeros in the log of a job that was killed.
  std::erase(text, '\0');
  return text;
}

}  // namespace rackcast
