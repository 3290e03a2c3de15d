#include "calibrate/readers/log_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// The length of the terminal escape sequence that `rest` starts with, or 0. Some viewers spell the escape out.
std::size_t escape_sequence_length(std::string_view rest) {
  for (const std::string_view opening : {"\x1b[", "^[[", "\\x1b[", "\\033[", "#033[", "␛["}) {
    if (!rest.starts_with(opening)) continue;
    const std::size_t end = rest.find_first_not_of("0123456789;:?", opening.size());
    return end == std::string_view::npos ? rest.size() : end + 1;
  }
  if (rest.starts_with("\x1b]")) return std::min(rest.find_first_of("\a\x1b", 1), rest.size() - 1) + 1;
  if (rest.starts_with("\x1b(")) return std::min<std::size_t>(3, rest.size());
  if (rest.starts_with("[4mGPU")) return 3;  // pasting drops the escape and keeps the rest
  if (rest.starts_with("[0m")) return 3;
  return rest.starts_with('\x1b') ? 1 : 0;
}

void append_clean_line(std::string& clean, std::string_view line) {
  const std::size_t start = clean.size();
  while (!line.empty()) {
    const char c = line[0];
    std::size_t skipped =
        c == '\x1b' || c == '^' || c == '\\' || c == '#' || c == '[' || c == '\xE2' ? escape_sequence_length(line) : 0;
    if (c == '<' && (line.starts_with("<stdout>:") || line.starts_with("<stderr>:"))) {
      // mpirun repeats its tag wherever the program flushed, even inside a row.
      const std::size_t reach = std::min<std::size_t>(clean.size() - start, 80);
      const std::size_t open = std::string_view(clean).substr(clean.size() - reach).rfind('[');
      if (open != std::string_view::npos && clean.back() == ']') clean.resize(clean.size() - reach + open);
      clean += ' ';
      skipped = 9;
    } else if (c == '\xC2' && line.starts_with("\u00A0")) {
      clean += ' ';
      skipped = 2;
    }
    if (skipped == 0) clean += c;
    line.remove_prefix(std::max<std::size_t>(skipped, 1));
  }

  // "host:pid:tid [device] NCCL INFO ..." may start in the middle of another program's line.
  for (const std::string_view mark : {"] NCCL INFO", "] NCCL TRACE", " NCCL WARN"}) {
    const std::string_view kept = std::string_view(clean).substr(start);
    const std::size_t at = kept.find(mark);
    if (at == std::string_view::npos) continue;
    const std::size_t device = kept.rfind(" [", at);
    const std::size_t host = device == 0 || device == std::string_view::npos ? 0 : kept.rfind(' ', device - 1) + 1;
    clean.resize(start + host);
  }
}

}  // namespace

std::string clean_log(std::string_view text) {
  std::string clean;
  clean.reserve(text.size());
  const bool terminated = text.ends_with('\n');
  while (!text.empty()) {
    append_clean_line(clean, scan::take_until(text, '\n'));
    if (!text.empty() || terminated) clean += '\n';
  }
  return clean;
}

std::string_view without_glued_prefix(std::string_view word) { return word.substr(word.find_last_of(":]|>") + 1); }

std::optional<double> number_after(std::string_view line, std::string_view label) {
  const std::size_t at = line.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  line.remove_prefix(std::min(line.find_first_not_of(" \t:=\"", at + label.size()), line.size()));
  std::string digits;
  for (std::size_t i = 0; i < line.size() && digits.size() < 40; ++i) {
    const std::string_view next = line.substr(i + 1, 3);
    if (line[i] == ',' && i > 0 && next.size() == 3 && std::ranges::all_of(next, scan::is_digit)) continue;
    const bool exponent =
        i > 0 && (line[i] == 'e' || line[i] == 'E') && (next.starts_with('+') || next.starts_with('-'));
    const bool sign = (line[i] == '+' || line[i] == '-') && (digits.ends_with('e') || digits.ends_with('E'));
    if (!scan::is_digit(line[i]) && line[i] != '.' && !exponent && !sign) break;
    digits += line[i];
  }
  return scan::number(digits);
}

int count_after(std::string_view line, std::string_view label) {
  const double value = number_after(line, label).value_or(0);
  return value >= 1 && value <= 2e9 ? static_cast<int>(value) : 0;
}

Json json_in_line(std::string_view line) {
  const std::size_t open = line.find('{');
  const std::size_t close = line.rfind('}');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return nullptr;
  try {
    // Python writes a loss that has diverged as a bare word.
    const std::string_view object = line.substr(open, close - open + 1);
    return parse_json(scan::replace_all(scan::replace_all(object, ": NaN", ": null"), ": Infinity", ": null"), {});
  } catch (const InputError&) {
    return nullptr;
  }
}

Seconds median_time(std::vector<Seconds> times) {
  if (times.empty()) return {};
  std::sort(times.begin(), times.end());
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

}  // namespace rackcast
