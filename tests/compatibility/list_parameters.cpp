// Prints the name, prior and bounds of each parameter that a profile can hold, which no command lists.
// lock_release.py compiles it against the release's own source and archives.
#include <iostream>

#include "models/profile.hpp"

int main() {
  std::cout.precision(17);
  for (const rackcast::Parameter& parameter : rackcast::all_parameters()) {
    std::cout << parameter.name << ' ' << parameter.prior << ' ' << parameter.low << ' ' << parameter.high << '\n';
  }
}
