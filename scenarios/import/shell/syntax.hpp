#pragma once

#include <optional>
#include <vector>

#include "scenarios/import/shell/letters.hpp"

namespace rackcast::shell {

// A script's structure. Words are as written, with their quotes.
struct Node {
  enum Kind {
    simple,      // words
    sequence,    // parts
    chain,       // parts, with && or || between them in words
    negation,    // one part
    branches,    // condition, body, condition, body, and perhaps a last body
    cases,       // the subject in words; each part is a sequence, with its patterns in words
    each,        // the variable and its values in words; the body
    loop,        // the condition and the body
    function,    // the name in words; the body
    calculation  // (( words ))
  };
  Kind kind = simple;
  Letter at{};
  std::vector<Text> words{};
  std::vector<Node> parts{};
  std::optional<Text> here{};  // a here-document
  bool here_is_literal = false;
  Text output{};  // the file after >
};

Node parse_script(TextView text, Ledger& ledger);
// The words between an array's brackets.
std::vector<Text> parse_elements(TextView text, Ledger& ledger);
// Past the quote, escape, substitution or bracket that opens at `at`; past the letter itself for any other.
std::size_t end_of_construct(TextView text, std::size_t at, Ledger& ledger);
// The length of the variable's name that the text starts with.
std::size_t name_length(TextView text);

}  // namespace rackcast::shell
