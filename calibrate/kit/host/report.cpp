#include "host/report.hpp"

#include <cmath>

#include "host/text.hpp"

namespace rackcast::kit {
namespace {

std::string join_values(const std::vector<Json>& items, const char* separator) {
  std::string text;
  for (const Json& item : items) text.append(text.empty() ? "" : separator).append(item.text());
  return text;
}

std::string join_members(const Json::Members& members, const char* separator) {
  std::string text;
  for (const auto& [key, value] : members) {
    text.append(text.empty() ? "" : separator).append(Json(key).text()).append(": ").append(value.text());
  }
  return text;
}

Json array_of_lines(const std::vector<Json>& items) {
  return Json::verbatim(items.empty() ? "[]" : "[\n    " + join_values(items, ",\n    ") + "\n  ]");
}

/// The length of the UTF-8 character that starts `text`, or 0 where it is malformed.
size_t utf8_length(std::string_view text) {
  const auto byte = [&](size_t index) { return index < text.size() ? static_cast<unsigned char>(text[index]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  const int least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < least || byte(1) > most) return 0;
  for (size_t index = 2; index < length; ++index) {
    if ((byte(index) & 0xc0) != 0x80) return 0;
  }
  return length;
}

}  // namespace

Json::Json(double value) {
  if (std::isfinite(value)) text_ = printed("%.6g", value);
}

Json::Json(const std::string& value) : text_("\"") {
  for (std::string_view rest = value; !rest.empty();) {
    const size_t length = utf8_length(rest);
    if (length == 0) {
      text_ += "\\ufffd";
    } else if (rest[0] == '"' || rest[0] == '\\') {
      text_.append("\\").append(rest, 0, 1);
    } else if (static_cast<unsigned char>(rest[0]) < ' ') {
      text_ += printed("\\u%04x", rest[0]);
    } else {
      text_.append(rest, 0, length);
    }
    rest.remove_prefix(length == 0 ? 1 : length);
  }
  text_ += '"';
}

Json Json::object(const Members& members) { return verbatim(printed("{%s}", join_members(members, ", ").c_str())); }

Json Json::array(const std::vector<Json>& items) { return verbatim(printed("[%s]", join_values(items, ", ").c_str())); }

Json Json::verbatim(std::string text) {
  Json value;
  value.text_ = std::move(text);
  return value;
}

std::string Report::text() const {
  const Json::Members members = {{"format", "rackcast-measure"},
                                 {"version", 1},
                                 {"complete", complete},
                                 {"ranks", ranks},
                                 {"nodes", nodes},
                                 {"gpus_per_node", gpus_per_node},
                                 {"software", software},
                                 {"gpus", array_of_lines(gpus)},
                                 {"kernels", array_of_lines(kernels)},
                                 {"launch", launch},
                                 {"copies", array_of_lines(copies)},
                                 {"collectives", array_of_lines(collectives)},
                                 {"overlap", array_of_lines(overlap)},
                                 {"storage", storage},
                                 {"soak", array_of_lines(soak)},
                                 {"notes", array_of_lines(notes)},
                                 {"warnings", array_of_lines({warnings.begin(), warnings.end()})}};
  return "{\n  " + join_members(members, ",\n  ") + "\n}\n";
}

}  // namespace rackcast::kit
