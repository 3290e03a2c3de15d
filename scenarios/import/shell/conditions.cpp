#include "scenarios/import/shell/conditions.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "scenarios/import/shell/arithmetic.hpp"

namespace rackcast::shell {
namespace {

constexpr std::size_t longest_test = 64;

Truth comparison_holds(const Text& left, const std::string& sign, const Text& right) {
  if (sign == "=" || sign == "==") return matches(left, right);
  if (sign == "!=") return opposite(matches(left, right));
  static const std::map<std::string, std::string> signs{{"-eq", "=="}, {"-ne", "!="}, {"-lt", "<"},
                                                        {"-le", "<="}, {"-gt", ">"},  {"-ge", ">="}};
  if (!signs.contains(sign) || unsure(left) != nullptr || unsure(right) != nullptr) return std::nullopt;
  const auto result = calculate(plain(left) + signs.at(sign) + plain(right));
  return result ? Truth(*result != 0) : std::nullopt;
}

Truth has_letters(const Text& text) {
  if (std::ranges::count(text, Letter::sure, &Letter::state) > 0) return true;
  return text.empty() ? Truth(false) : std::nullopt;
}

}  // namespace

Truth opposite(Truth truth) { return truth ? Truth(!*truth) : std::nullopt; }

Truth both(Truth a, Truth b) {
  if (a == false || b == false) return false;
  return a && b ? Truth(true) : std::nullopt;
}

Truth either(Truth a, Truth b) { return opposite(both(opposite(a), opposite(b))); }

Truth matches(TextView text, TextView pattern) {
  if (plain(pattern) == "*") return true;
  if (unsure(text) != nullptr || unsure(pattern) != nullptr || text.size() + pattern.size() > 1024) return std::nullopt;
  return ::fnmatch(plain(pattern).c_str(), plain(text).c_str(), 0) == 0;
}

Truth test_holds(std::span<const Text> words) {
  if (words.size() > longest_test) return std::nullopt;
  for (const bool any : {true, false}) {
    int depth = 0;
    for (std::size_t at = 0; at < words.size(); ++at) {
      const std::string word = plain(words[at]);
      depth += word == "(" ? 1 : word == ")" ? -1 : 0;
      if (depth != 0 || at == 0 || (word != (any ? "||" : "&&") && word != (any ? "-o" : "-a"))) continue;
      return (any ? either : both)(test_holds(words.first(at)), test_holds(words.subspan(at + 1)));
    }
  }
  if (words.empty()) return false;
  const std::string first = plain(words[0]);
  if (words.size() == 1) return has_letters(words[0]);
  if (first == "!") return opposite(test_holds(words.subspan(1)));
  if (first == "(" && plain(words.back()) == ")") return test_holds(words.subspan(1, words.size() - 2));
  if (words.size() == 2 && first == "-n") return has_letters(words[1]);
  if (words.size() == 2 && first == "-z") return opposite(has_letters(words[1]));
  return words.size() == 3 ? comparison_holds(words[0], plain(words[1]), words[2]) : std::nullopt;
}

}  // namespace rackcast::shell
