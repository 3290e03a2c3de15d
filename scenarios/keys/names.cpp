#include "scenarios/keys/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace rackcast {
namespace {

bool is_name_separator(char letter) { return letter == '-' || letter == '_' || letter == ' '; }
char small_letter(char letter) { return static_cast<char>(std::tolower(static_cast<unsigned char>(letter))); }

std::string bare_name(std::string_view name) {
  constexpr std::size_t longest = 80;
  std::string bare;
  for (const char letter : name.substr(0, longest)) {
    if (!is_name_separator(letter)) bare += small_letter(letter);
  }
  return bare;
}

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t slips_between(const std::string& a, const std::string& b) {
  std::vector<std::vector<std::size_t>> slips(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        slips[i][j] = i + j;
        continue;
      }
      slips[i][j] =
          std::min({slips[i - 1][j] + 1, slips[i][j - 1] + 1, slips[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        slips[i][j] = std::min(slips[i][j], slips[i - 2][j - 2] + 1);
      }
    }
  }
  return slips[a.size()][b.size()];
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) {
  for (std::size_t i = 0, j = 0;; ++i, ++j) {
    while (i < a.size() && is_name_separator(a[i])) ++i;
    while (j < b.size() && is_name_separator(b[j])) ++j;
    if (i == a.size() || j == b.size()) return i == a.size() && j == b.size();
    if (small_letter(a[i]) != small_letter(b[j])) return false;
  }
}

std::string_view nearest_name(std::string_view name, const std::vector<std::string_view>& known) {
  const std::string written = bare_name(name);
  std::string_view nearest;
  double least = 0.51;  // slips for each letter
  for (const std::string_view candidate : known) {
    const std::string bare = bare_name(candidate);
    if (bare.empty()) continue;
    double distance =
        static_cast<double>(slips_between(written, bare)) / static_cast<double>(std::max(written.size(), bare.size()));
    // "tensor_parallel" for "tensor", "batch" for "global_batch".
    const bool contains = bare.find(written) != std::string::npos || written.find(bare) != std::string::npos;
    if (contains && std::min(written.size(), bare.size()) >= 3) distance /= 2;
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string suggest_name(std::string_view name, const std::vector<std::string_view>& known) {
  constexpr std::size_t few = 8;
  constexpr std::size_t too_many = 30;
  const std::string_view nearest = nearest_name(name, known);
  std::vector<std::string> others;
  for (const std::string_view candidate : known) {
    if (candidate != nearest && others.size() < too_many) others.emplace_back(candidate);
  }
  if (nearest.empty()) return others.empty() ? "remove it" : "use " + join_words(others, "or");
  if (others.empty() || known.size() > few) return fmt::format("use \"{}\", the nearest", nearest);
  return fmt::format("use \"{}\", the nearest (or {})", nearest, join_words(others, "or"));
}

std::string join_words(const std::vector<std::string>& words, std::string_view last) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 == words.size() ? fmt::format(" {} ", last) : ", ";
    text += words[i];
  }
  return text;
}

}  // namespace rackcast
