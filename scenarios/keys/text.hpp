#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Small scanning steps that the readers of text files share. Views point into the text that was passed.
namespace rackcast::scan {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::vector<std::string_view> words(std::string_view text);

// Removes and returns what precedes the first `separator` (or everything), and removes the separator too.
std::string_view take_until(std::string_view& text, char separator);

// The whole of `text` as a finite number, or as a whole number.
std::optional<double> number(std::string_view text);
std::optional<std::int64_t> integer(std::string_view text);

// The start of a user's text, made fit for a one-line message.
std::string excerpt(std::string_view text, std::size_t longest = 60);

}  // namespace rackcast::scan
