#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace rackcast {

// What is wrong with a user's input. Whoever throws fills in what it knows; callers nearer the file add the rest.
struct Fault {
  std::string file;     // with ":line:column" where known
  std::string key;      // a scenario's dotted path, a flag, a row or an offset
  std::string value;    // as the user wrote it
  std::string problem;  // a clause without a full stop
  std::string remedy;   // an instruction without a full stop
};

// The user's mistake: exit status 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(Fault fault);
  const Fault& fault() const { return fault_; }
  // The same error, naming `file` unless it names one already.
  InputError in_file(std::string_view file) const;

 private:
  Fault fault_;
};

// The simulator's mistake: exit status 1.
class SimulatorBug : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

[[noreturn]] void refuse(std::string key, std::string value, std::string problem, std::string remedy);

// An assertion that stays on in release builds.
inline void ensure(bool holds, const char* what) {
  if (!holds) throw SimulatorBug(what);
}

}  // namespace rackcast
