#pragma once

#include <string>

#include "sim/quantity.hpp"

// Figures as a verdict's sentences give them.

namespace rackcast {

// A variant's name, in quotes where a sentence would misread it as two.
std::string name_words(const std::string& name);
// "0.4%", "12%".
std::string percent_words(double share);
// "$0.142", "$9,800", "$10.2M".
std::string dollar_words(double usd);
// "12% longer", "2.4 times as long".
std::string longer_words(double ratio);
// "12% faster", "3.4% slower", "2.4 times as fast", "as fast".
std::string faster_words(double ratio);
// "12% more", "3.4% less", "2.4 times as much", "the same".
std::string dearer_words(double ratio);
// "3.26 s", "8.17 days".
std::string time_words(Seconds time);
// "18,910", "1.28 billion".
std::string count_words(double count);

}  // namespace rackcast
