#pragma once

#include <string_view>

#include "tools/cli/answer.hpp"
#include "tools/cli/options.hpp"

namespace rackcast {

// Writes the files asked for, then prints the answer in the format asked for.
void deliver(const Answer& answer, const Options& options);

// Throws std::runtime_error where standard output takes no more, as on a full disk.
void print(std::string_view text);
// One line on standard error, behind the program's name.
void tell_user(std::string_view message);

// Of the terminal on `descriptor`, up to 100 columns; 100 where it is not one.
int text_width(int descriptor);

}  // namespace rackcast
