#pragma once

#include <string>
#include <vector>

#include "scenarios/keys/keys.hpp"

namespace rackcast {

// What one declaration says of a key. A key with several shapes has a note for each.
struct KeyNote {
  enum Form { scalar, object, list, map, file, anything };

  std::string name;
  std::string meaning;
  std::string usual;      // the default, in words or as a value; empty where there is none
  std::string word;       // that may stand for the value
  std::string condition;  // under which the key applies
  Form form = scalar;
  ScalarType::Kind kind = ScalarType::number;
  Unit unit = Unit::plain;
  Range range;
  std::vector<std::string> choices;
  std::string section;         // of the catalog, for an object that may be named
  std::vector<KeyNote> inner;  // an object's keys, or the item of a list or a map
};

// Leaves the declared fields in no particular state.
std::vector<KeyNote> describe_keys(const Keys::Declare& declare);

// Every key of a scenario file.
std::vector<KeyNote> scenario_notes();

// "kind: closed-loop or kind: static-batch"; empty for a key that always applies.
std::string conditions_of_key(const std::vector<KeyNote>& notes, const std::string& name);

// "from 1 to 64", "above 0"; empty where the range sets no limit worth stating.
std::string range_words(Range range, Unit unit);

}  // namespace rackcast
