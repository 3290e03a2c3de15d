#include "scenarios/import/shell/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "scenarios/keys/text.hpp"

namespace rackcast::shell {
namespace {

struct Operator {
  std::string_view sign;
  int strength;
  double (*apply)(double, double);
};

constexpr double truth_value(bool holds) { return holds ? 1 : 0; }

// A longer sign comes before those that it starts with.
constexpr auto operators = std::to_array<Operator>({
    {"**", 8, [](double a, double b) { return std::trunc(std::pow(a, b)); }},
    {"//", 7, [](double a, double b) { return std::floor(a / b); }},
    {"*", 7, [](double a, double b) { return a * b; }},
    {"/", 7, [](double a, double b) { return std::trunc(a / b); }},
    {"%", 7, [](double a, double b) { return std::fmod(a, b); }},
    {"+", 6, [](double a, double b) { return a + b; }},
    {"-", 6, [](double a, double b) { return a - b; }},
    {"<<", 5, [](double a, double b) { return std::trunc(a * std::exp2(b)); }},
    {">>", 5, [](double a, double b) { return std::floor(a / std::exp2(b)); }},
    {"<=", 4, [](double a, double b) { return truth_value(a <= b); }},
    {">=", 4, [](double a, double b) { return truth_value(a >= b); }},
    {"<", 4, [](double a, double b) { return truth_value(a < b); }},
    {">", 4, [](double a, double b) { return truth_value(a > b); }},
    {"==", 3, [](double a, double b) { return truth_value(a == b); }},
    {"!=", 3, [](double a, double b) { return truth_value(a != b); }},
    {"&&", 2, [](double a, double b) { return truth_value(a != 0 && b != 0); }},
    {"||", 1, [](double a, double b) { return truth_value(a != 0 || b != 0); }},
});

class Calculator {
 public:
  Calculator(std::string_view text, const NumberOf& number_of) : rest_(text), number_of_(number_of) {}

  std::optional<std::int64_t> whole() {
    const double value = choice(0);
    if (failed_ || !scan::trim(rest_).empty()) return std::nullopt;
    return static_cast<std::int64_t>(value);
  }

 private:
  bool take(std::string_view sign) {
    rest_ = scan::trim(rest_);
    if (failed_ || !rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  double checked(double value) {
    if (!(std::abs(value) <= 9e15)) failed_ = true;
    return failed_ ? 0 : value;
  }

  double choice(int depth) {
    const double condition = binary(1, depth);
    if (!take("?")) return condition;
    const double first = choice(depth + 1);
    if (!take(":")) failed_ = true;
    const double second = choice(depth + 1);
    return condition != 0 ? first : second;
  }

  double binary(int strength, int depth) {
    double left = operand(depth);
    while (!failed_) {
      rest_ = scan::trim(rest_);
      const auto* next =
          std::ranges::find_if(operators, [&](const Operator& it) { return rest_.starts_with(it.sign); });
      if (next == operators.end() || next->strength < strength) break;
      take(next->sign);
      const double right = binary(next->strength + (next->sign == "**" ? 0 : 1), depth + 1);
      left = checked(next->apply(left, right));
    }
    return left;
  }

  double operand(int depth) {
    if (depth > 64) failed_ = true;
    if (take("-")) return -operand(depth + 1);
    if (take("+")) return operand(depth + 1);
    if (take("!")) return truth_value(operand(depth + 1) == 0);
    if (take("(")) {
      const double inner = choice(depth + 1);
      if (!take(")")) failed_ = true;
      return inner;
    }
    const auto in_name = [](char c) { return scan::is_digit(c) || scan::is_letter(c) || c == '_'; };
    const std::string_view name(rest_.begin(), std::ranges::find_if_not(rest_, in_name));
    rest_.remove_prefix(name.size());
    std::optional<std::int64_t> value = scan::integer(name);
    if (!value && !name.empty() && !failed_ && number_of_) value = number_of_(name);
    if (!value) failed_ = true;
    return checked(static_cast<double>(value.value_or(0)));
  }

  std::string_view rest_;
  const NumberOf& number_of_;
  bool failed_ = false;
};

}  // namespace

std::optional<std::int64_t> calculate(std::string_view expression, const NumberOf& number_of) {
  return Calculator(expression, number_of).whole();
}

}  // namespace rackcast::shell
