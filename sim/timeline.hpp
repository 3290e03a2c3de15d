#pragma once

#include <string>
#include <vector>

#include "sim/quantity.hpp"

namespace rackcast {

// What ran when, for drawing. Slices of one track never overlap.
struct Timeline {
  struct Slice {
    std::string name;      // "forward 3"
    std::string category;  // "forward", "backward", "optimizer" or the kind of communication
    Seconds start;
    Seconds end;
  };
  struct Track {
    std::string rank;    // "stage 2" when folded, else "rank 17"
    std::string stream;  // "compute" first, then the communication streams
    std::vector<Slice> slices;
  };
  struct Sample {
    Seconds at;
    double value = 0;  // holds until the next sample
  };
  struct Counter {
    std::string name;  // a tier of links; the values are the load of its fullest link, 0 to 1
    std::vector<Sample> samples;
  };

  std::vector<Track> tracks;
  std::vector<Counter> counters;
};

}  // namespace rackcast
