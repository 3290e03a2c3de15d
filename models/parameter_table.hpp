#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/profile.hpp"
#include "sim/error.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

// Declares the members of `Values` as parameters, once for each home: a GPU architecture, a technology or a program.
template <class Values>
class ParameterTable {
 public:
  struct Range {
    double low, high, spread;
  };
  struct Field {
    Field(double Values::* member, const char* field_name, const char* field_unit, Range bounds, const char* text)
        : number(member), name(field_name), unit(field_unit), range(bounds), meaning(text) {}
    // Times are stated in microseconds.
    Field(Seconds Values::* member, const char* field_name, Range bounds, const char* text)
        : time(member), name(field_name), unit("us"), range(bounds), meaning(text) {}

    double Values::* number = nullptr;
    Seconds Values::* time = nullptr;
    const char* name;
    const char* unit;
    Range range;
    const char* meaning;
  };
  // A member whose prior is zero is no parameter of that home.
  struct Home {
    std::string name;
    Values priors;
    double least_spread = 0;  // where the priors are little more than guesses
    std::string within;       // the wider home whose runs a fit tries these on; empty for its own
  };

  // `constants` holds where a home has no parameter.
  ParameterTable(std::vector<Field> fields, std::vector<Home> homes, Values constants = {})
      : fields_(std::move(fields)), homes_(std::move(homes)), constants_(constants) {}

  void list(std::vector<Parameter>& parameters) const {
    for (const Home& home : homes_) {
      for (const Field& field : fields_) {
        const double prior = field.number ? home.priors.*field.number : home.priors.*field.time / microseconds(1);
        if (prior == 0) continue;
        parameters.push_back({home.name + "." + field.name, home.within.empty() ? home.name : home.within, field.unit,
                              field.meaning, prior, field.range.low, field.range.high,
                              std::max(field.range.spread, home.least_spread)});
      }
    }
  }

  Values resolve(const Profile& profile, std::string_view home_name) const {
    return resolve(profile, home_name, constants_);
  }
  // With `otherwise` in place of the constants.
  Values resolve(const Profile& profile, std::string_view home_name, const Values& otherwise) const {
    const auto home = std::ranges::find(homes_, home_name, &Home::name);
    ensure(home != homes_.end(), "no parameters have this home");
    Values values = home->priors;
    for (const Field& field : fields_) {
      if (field.number && values.*field.number == 0) values.*field.number = otherwise.*field.number;
      if (field.time && (values.*field.time).value == 0) values.*field.time = otherwise.*field.time;
    }
    const std::string prefix = home->name + ".";
    for (auto entry = profile.values.lower_bound(prefix);
         entry != profile.values.end() && entry->first.starts_with(prefix); ++entry) {
      const std::string_view name = std::string_view(entry->first).substr(prefix.size());
      const auto field = std::ranges::find_if(fields_, [&](const Field& known) { return name == known.name; });
      if (field == fields_.end()) continue;
      if (field->number) values.*field->number = entry->second;
      if (field->time) values.*field->time = microseconds(entry->second);
    }
    return values;
  }

 private:
  std::vector<Field> fields_;
  std::vector<Home> homes_;
  Values constants_;
};

}  // namespace rackcast
