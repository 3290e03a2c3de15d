#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast::kit {

/// The user's mistake: exit status 2. Any other exception gives 1.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// printf into a string: the kit builds on a bare node, which has neither fmt nor a compiler with std::format.
[[gnu::format(printf, 1, 2)]] std::string printed(const char* format, ...);

/// `text` with its control characters replaced, safe to show on a terminal.
std::string printable(std::string_view text);

std::vector<std::string> split(std::string_view text, char separator);

/// Empty unless all of `text` is a decimal number from `least` to `most`.
std::optional<int> whole_number(std::string_view text, int least, int most);

/// "rank 3" or "ranks 1, 4-7", from ascending ranks.
std::string name_ranks(const std::vector<int>& ranks);

/// `what`, followed by the meaning of errno.
std::string with_errno(const std::string& what);

}  // namespace rackcast::kit
