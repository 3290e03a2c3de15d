#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/import/shell/letters.hpp"

namespace rackcast::shell {

// A script's variables at one point, and the expansion of words by them.
class Variables {
 public:
  explicit Variables(Ledger& ledger) : ledger_(&ledger) {}

  // An array's elements have a `field_break` between them. A function's arguments are "1", "2", "#" and "@".
  std::map<std::string, Text> values;

  std::vector<Text> fields(TextView word);
  // As in an assignment, which splits nothing.
  Text whole(TextView word);
  // As in a here-document, where quotes are plain letters.
  Text document(TextView text);
  Text calculated(TextView expression);
  // Whether the word was NAME=VALUE or NAME+=VALUE.
  bool assign(TextView word);

  // After either this way or the `other` was taken: the words in which they differ are kept, as doubtful as `why`.
  void merge(const Variables& other, const Letter& why);
  std::size_t size() const;

 private:
  enum class Quoting { none, soft, document };

  void expand(TextView text, Quoting quoting, bool split, Text& out);
  std::size_t expand_dollar(TextView text, std::size_t at, Text& value);
  Text braced(TextView whole_text);
  std::optional<Text> element(const std::string& name, const std::string& index);
  Text unset(const std::string& name, const Letter& at);

  Ledger* ledger_;
};

std::vector<Text> split_fields(TextView text);

}  // namespace rackcast::shell
