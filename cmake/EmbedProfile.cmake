# Writes the profile INPUT into OUTPUT as C++; see scenarios/catalog/embedded_profile.hpp.
file(READ ${INPUT} profile)
# CMake writes a JSON object's members in alphabetical order, which is that of EmbeddedError's.
string(JSON errors GET "${profile}" errors)
string(REGEX REPLACE "\"([a-z_]+)\" : " ".\\1 = " errors "${errors}")
string(REGEX REPLACE "^\\[(.*)\\]$" "\\1" errors "${errors}")
string(JSON count LENGTH "${profile}" errors)

string(JSON parameters GET "${profile}" parameters)
string(REGEX REPLACE "(\"[^\"]+\") : ([^,\n]+)" "{\\1, \\2}" parameters "${parameters}")
string(JSON parameter_count LENGTH "${profile}" parameters)

string(JSON rest REMOVE "${profile}" errors)
string(JSON rest REMOVE "${rest}" parameters)
file(WRITE ${OUTPUT} "#include <array>

#include \"scenarios/catalog/embedded_profile.hpp\"

namespace rackcast {
EmbeddedProfile embedded_profile() {
  static constexpr std::array<EmbeddedValue, ${parameter_count}> parameters{${parameters}};
  static constexpr std::array<EmbeddedError, ${count}> errors{{${errors}}};
  return {parameters, errors, R\"embedded(${rest})embedded\"};
}
}  // namespace rackcast
")
