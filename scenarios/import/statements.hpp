#pragma once

#include <string>
#include <vector>

namespace rackcast {

// One key of a scenario, as a user's file gives it.
struct Statement {
  enum Basis {
    read,          // the file says so
    derived,       // it follows from what the file says
    tool_default,  // the file is silent, and its tool then does this
    hinted         // from a comment, a name or a path, which the tool does not obey
  };
  std::string key;      // dotted from the top: "workload.plan.tensor"
  std::string value;    // as JSON
  std::string place;    // "train.sh:12", or the file alone
  std::string setting;  // in the file's own words: "--tensor-model-parallel-size"
  Basis basis = read;
};

// A setting that bears on speed or memory, and that the prediction does not honour.
struct Unmodelled {
  std::string setting, value, place;
  std::string instead;  // what the prediction does: "timed as plain attention"
};

// A key that a file leaves to something that cannot be read, such as a command's output.
struct OpenQuestion {
  std::string key, place;
  std::string reason;  // "$(nproc) is the output of a command"
};

// What one or several files say of a job or a cluster. Each key is stated once.
struct Statements {
  std::vector<Statement> values;
  std::vector<Unmodelled> unmodelled;
  std::vector<OpenQuestion> questions;
  std::vector<std::string> warnings;  // such as two files that disagree, and which of them counts
};

}  // namespace rackcast
