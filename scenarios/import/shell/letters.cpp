#include "scenarios/import/shell/letters.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/error.hpp"

namespace rackcast::shell {

std::string plain(TextView text) {
  std::string out;
  out.reserve(text.size());
  for (const Letter& letter : text) {
    if (letter.state == Letter::unknown) {
      out += unread_mark;
    } else {
      out += letter.c;
    }
  }
  return out;
}

Text letters(std::string_view text, Letter like) {
  Text out;
  out.reserve(text.size());
  for (const char c : text) out.push_back({c, Letter::sure, like.file, like.line});
  return out;
}

const Letter* unsure(TextView text) {
  const auto found = std::ranges::find_if(text, [](const Letter& letter) { return letter.state != Letter::sure; });
  return found == text.end() ? nullptr : &*found;
}

Text Ledger::open(std::string_view text, const std::string& file) {
  files_.push_back(file);
  spend(text.size() + 1000);
  Text out = letters(text, {.file = static_cast<std::uint16_t>(files_.size() - 1)});
  std::uint32_t line = 1;
  for (Letter& letter : out) {
    letter.line = line;
    if (letter.c == '\n') ++line;
  }
  return out;
}

Letter Ledger::unknown(Letter at, const std::string& reason) {
  spend(reason.size());
  reasons_.push_back(reason);
  return {'?', Letter::unknown, at.file, at.line, static_cast<std::uint32_t>(reasons_.size() - 1)};
}

std::string Ledger::place(const Letter& letter) const {
  return fmt::format("{}:{}", files_[letter.file], std::max<std::uint32_t>(letter.line, 1));
}

Word Ledger::word(TextView text) const {
  Word out{plain(text), text.empty() ? files_[0] : place(text[0]), {}, {}};
  for (const Letter& letter : text) {
    std::string& why = letter.state == Letter::unknown ? out.unknown : out.doubt;
    if (letter.state != Letter::sure && why.empty()) why = reason(letter);
  }
  return out;
}

void Ledger::spend(std::size_t work) {
  constexpr std::size_t most_work = 8'000'000;
  spent_ += work;
  if (spent_ <= most_work) return;
  throw InputError({files_[0],
                    {},
                    {},
                    "its variables, branches and functions expand to over 8 million letters",
                    "give the command that it starts, or the job's log"});
}

void Ledger::reject(const Letter& at, const std::string& problem, const std::string& remedy) const {
  throw InputError({place(at), {}, {}, problem, remedy});
}

Ledger::Level::Level(Ledger& ledger, const Letter& at) : ledger_(ledger) {
  if (ledger.depth_ >= deepest_nesting) {
    ledger.reject(at, fmt::format("the script nests more than {} levels deep", deepest_nesting),
                  "give the command that it starts, or the job's log");
  }
  ++ledger.depth_;
}

}  // namespace rackcast::shell
