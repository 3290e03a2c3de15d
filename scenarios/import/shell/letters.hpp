#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/import/shell/script.hpp"

namespace rackcast::shell {

// Each letter remembers its line and how sure it is, so both survive variables, splitting and `bash -c`.
struct Letter {
  enum State : std::uint8_t { sure, doubtful, unknown };
  char c = 0;
  State state = sure;
  std::uint16_t file = 0;
  std::uint32_t line = 0;
  std::uint32_t reason = 0;  // in the ledger, unless it is sure
};

using Text = std::vector<Letter>;
using TextView = std::span<const Letter>;

constexpr char field_break = '\x1f';  // between an array's elements, and between an expansion's fields
constexpr int deepest_nesting = 48;

std::string plain(TextView text);
// With the place of `like`.
Text letters(std::string_view text, Letter like);
// The first that is not sure; null where all are.
const Letter* unsure(TextView text);

// The files and reasons that letters refer to, and the work that the script has cost.
class Ledger {
 public:
  Text open(std::string_view text, const std::string& file);
  Letter unknown(Letter at, const std::string& reason);
  const std::string& reason(const Letter& letter) const { return reasons_[letter.reason]; }
  std::string place(const Letter& letter) const;
  Word word(TextView text) const;

  void spend(std::size_t work);
  [[noreturn]] void reject(const Letter& at, const std::string& problem, const std::string& remedy) const;

  // Counts one level of nesting while it lives.
  class Level {
   public:
    Level(Ledger& ledger, const Letter& at);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --ledger_.depth_; }

   private:
    Ledger& ledger_;
  };

 private:
  std::vector<std::string> files_;
  std::vector<std::string> reasons_{""};
  std::size_t spent_ = 0;
  int depth_ = 0;
};

}  // namespace rackcast::shell
