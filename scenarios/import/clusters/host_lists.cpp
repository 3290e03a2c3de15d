#include "scenarios/import/clusters/host_lists.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

[[noreturn]] void refuse_host_list(std::string_view list, std::string problem) {
  refuse({}, scan::excerpt(list), std::move(problem), "write a host list such as gpu[001-016,020]");
}

[[noreturn]] void refuse_too_many_hosts(std::string_view list) {
  refuse({}, scan::excerpt(list), "the file lists over a million names", "check the ranges");
}

// Each stem followed by each number of "001-016,020". `room` is how many names may still be made.
std::vector<std::string> append_host_ranges(const std::vector<std::string>& stems, std::string_view ranges,
                                            std::string_view list, std::size_t room) {
  std::vector<std::string> names;
  do {
    const std::string_view range = scan::take_until(ranges, ',');
    const std::size_t dash = range.find('-');
    const std::string_view first = scan::trim(range.substr(0, dash));
    const auto low = scan::integer(first);
    const auto high = dash == std::string_view::npos ? low : scan::integer(scan::trim(range.substr(dash + 1)));
    if (!low || !high || *high < *low) refuse_host_list(list, "a range is not two rising numbers");
    if (static_cast<std::size_t>(*high - *low) >= (room - names.size()) / stems.size()) refuse_too_many_hosts(list);
    if (stems.back().size() + first.size() > longest_host_name) refuse_host_list(list, "a name is too long");
    for (const std::string& stem : stems) {
      for (std::int64_t i = 0; i <= *high - *low; ++i) {
        names.push_back(fmt::format("{}{:0{}}", stem, *low + i, first.size()));
      }
    }
  } while (!ranges.empty());
  return names;
}

struct NumberedName {
  std::string_view stem, digits;
};

NumberedName split_last_number(std::string_view name) {
  constexpr std::size_t most_digits = 15;
  const std::size_t start = name.find_last_not_of("0123456789") + 1;
  if (name.size() - start > most_digits) return {name, {}};
  return {name.substr(0, start), name.substr(start)};
}

// Removes and returns the digits that start `text`, without their leading zeros.
std::string_view take_leading_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

}  // namespace

std::vector<std::string> expand_host_list(std::string_view list, std::size_t& room) {
  std::vector<std::string> all;
  for (std::string_view rest = list; !rest.empty();) {
    std::vector<std::string> names{""};
    while (!rest.empty() && rest[0] != ',') {
      if (rest[0] == '[') {
        if (!scan::contains(rest, "]")) refuse_host_list(list, "a bracket is never closed");
        names = append_host_ranges(names, scan::take_until(rest, ']').substr(1), list, room);
        continue;
      }
      const std::string_view literal = rest.substr(0, rest.find_first_of("[,"));
      if (scan::contains(literal, "]")) refuse_host_list(list, "a bracket is never opened");
      if (names.back().size() + literal.size() > longest_host_name) refuse_host_list(list, "a name is too long");
      for (std::string& name : names) name += literal;
      rest.remove_prefix(literal.size());
    }
    if (!rest.empty()) rest.remove_prefix(1);
    if (names[0].empty()) continue;
    if (names.size() > room) refuse_too_many_hosts(list);
    room -= names.size();
    all.insert(all.end(), std::make_move_iterator(names.begin()), std::make_move_iterator(names.end()));
  }
  return all;
}

std::string fold_host_list(const std::vector<std::string>& names) {
  std::string list;
  for (std::size_t begin = 0, end = 0; begin < names.size(); begin = end) {
    const std::string_view stem = split_last_number(names[begin]).stem;
    const auto digits_at = [&](std::size_t index) {
      const NumberedName name = index < names.size() ? split_last_number(names[index]) : NumberedName{};
      return name.stem == stem ? name.digits : std::string_view{};
    };
    std::string ranges;
    for (end = begin; !digits_at(end).empty();) {
      const std::string_view first = digits_at(end);
      const std::size_t start = end++;
      std::int64_t next = scan::integer(first).value_or(0) + 1;
      while (digits_at(end) == fmt::format("{:0{}}", next++, first.size())) ++end;
      ranges += fmt::format("{}{}", ranges.empty() ? "" : ",", first);
      if (end - start > 1) ranges += fmt::format("-{}", digits_at(end - 1));
    }
    end = std::max(end, begin + 1);
    list += list.empty() ? "" : ",";
    list += end - begin > 1 ? fmt::format("{}[{}]", stem, ranges) : names[begin];
  }
  return list;
}

bool is_host_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return scan::is_letter(c) || scan::is_digit(c) || c == '.' || c == '-' || c == '_';
  });
}

std::string host_key(std::string_view name) {
  // In "rack.1.2" or an address, the dots start no domain.
  const std::size_t dot = name.find('.');
  const bool domain = dot != std::string_view::npos && dot + 1 < name.size() && scan::is_letter(name[dot + 1]);
  return scan::lower(domain ? name.substr(0, dot) : name);
}

bool naturally_before(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    if (scan::is_digit(a[0]) && scan::is_digit(b[0])) {
      const std::string_view first = take_leading_number(a);
      const std::string_view second = take_leading_number(b);
      if (first != second) return first.size() != second.size() ? first.size() < second.size() : first < second;
      continue;
    }
    if (a[0] != b[0]) return a[0] < b[0];
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  return a.size() < b.size();
}

std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 3;
  std::vector<std::string> words;
  for (std::size_t index = 0; index < std::min(shown, names.size()); ++index) {
    words.push_back(scan::excerpt(names[index], 3 * longest_host_name));
  }
  if (names.size() > shown) words.push_back(fmt::format("{} more", names.size() - shown));
  return join_words(words);
}

std::string so_many(std::int64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

}  // namespace rackcast
