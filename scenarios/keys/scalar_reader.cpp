#include "scenarios/keys/scalar_reader.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/keys/key_notes.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::size_t longest_scalar_text = 1'000;

Scalar read_flag_text(const std::string& text) {
  for (const char* yes : {"true", "yes", "on", "1"}) {
    if (same_name(text, yes)) return {Scalar::present, 1};
  }
  for (const char* no : {"false", "no", "off", "0"}) {
    if (same_name(text, no)) return {Scalar::present, 0};
  }
  refuse("", "", "it is not true or false", "use true or false");
}

Scalar read_choice_text(const std::string& text, const Names& names) {
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (same_name(text, names[index])) return {Scalar::present, static_cast<double>(index), std::string(names[index])};
  }
  refuse("", "", "it is not one of the choices", suggest_name(text, names));
}

// A sequence of "8k" is usually 8,192 tokens, and a cluster of "8k" GPUs may be either.
void refuse_unclear_count(std::string_view text, double number) {
  const std::string folded = scan::lower(scan::trim(text));
  if (!folded.ends_with('k') && !folded.ends_with('m')) return;
  refuse("", "", "it could be in powers of 1,000 or of 1,024",
         fmt::format("write {:.0f} or {:.0f}", number, number * (folded.ends_with('k') ? 1.024 : 1.048576)));
}

Scalar checked_number(double number, const ScalarType& type) {
  const bool count = type.kind == ScalarType::count;
  const bool in_range = number >= type.range.low && number <= type.range.high;
  if (in_range && (!count || number == std::floor(number))) return {Scalar::present, number};
  const char* problem = number < type.range.low ? "it is too small" : "it is too large";
  refuse("", "", in_range ? "it is not a whole number" : problem,
         fmt::format("use a {} {}", count ? "whole number" : "value", range_words(type.range, type.unit)));
}

Scalar read_plain_scalar(const Json& value, const ScalarType& type) {
  const bool numeric = type.kind == ScalarType::count || type.kind == ScalarType::number;
  const bool needs_unit = type.unit == Unit::data_rate || type.unit == Unit::flop_rate;
  if (numeric && value.is_number() && (!needs_unit || value.get<double>() == 0)) {
    return checked_number(value.get<double>(), type);
  }
  if (value.is_structured() || value.is_null()) refuse("", "", "it must be a single value", "give one");
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  if (text.size() > longest_scalar_text) {
    refuse("", "", "it is too long", fmt::format("use at most {} characters", longest_scalar_text));
  }
  if (type.kind == ScalarType::flag) return read_flag_text(text);
  if (type.kind == ScalarType::choice) return read_choice_text(text, *type.names);
  if (type.kind == ScalarType::text) return {Scalar::present, 0, text};
  const double number = parse_quantity(text, type.unit);
  if (type.kind == ScalarType::count) refuse_unclear_count(text, number);
  return checked_number(number, type);
}

}  // namespace

Scalar read_scalar(const Json& value, const ScalarType& type, std::string_view word) {
  if (word.empty()) return read_plain_scalar(value, type);
  if (value.is_string() && same_name(value.get_ref<const std::string&>(), word)) return {Scalar::word};
  try {
    return read_plain_scalar(value, type);
  } catch (const InputError& error) {
    refuse("", "", error.fault().problem, fmt::format("{}, or \"{}\"", error.fault().remedy, word));
  }
}

}  // namespace rackcast
