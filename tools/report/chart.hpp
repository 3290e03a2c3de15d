#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/timeline.hpp"
#include "tools/report/numbers.hpp"

namespace rackcast {

// Charts as data. HTML draws all of them; a terminal draws BarChart and StackedChart, and leaves out the rest.

struct BarChart {
  struct Bar {
    std::string label;
    double value = 0;
    std::optional<double> low, high;  // an interval, drawn as a whisker
    bool best = false;                // drawn in the accent colour
  };
  std::string title;
  Measure unit = Measure::number;
  std::vector<Bar> bars;
};

// Wholes that are sums of the same parts: the steps of several variants, or their cost by item.
struct StackedChart {
  struct Stack {
    std::string label;
    std::vector<double> values;  // one for each of `parts`
  };
  std::string title;
  Measure unit = Measure::number;
  std::vector<std::string> parts;
  std::vector<Stack> stacks;

  // Adds to a part of the last stack; a part that is new is zero in the other stacks.
  void add(const std::string& part, double value);
};

struct Axis {
  std::string label;  // without the unit, which every tick carries but for months
  Measure unit = Measure::number;
  bool logarithmic = false;  // points at or below zero are left out; a linear axis includes zero
};

// Lines and scatter.
struct XyChart {
  struct Point {
    double x = 0, y = 0;
    std::string label;  // shown on hover, before the values
  };
  enum class Style { line, points, line_and_points };
  struct Series {
    std::string name;
    std::vector<Point> points;
    Style style = Style::line_and_points;
    bool muted = false;  // grey, as a background to the others
  };
  // A labelled ring at (x, y), or a labelled rule where only one of them is given.
  struct Marker {
    std::string label;
    std::optional<double> x, y;
  };
  std::string title;
  Axis x, y;
  std::vector<Series> series;
  std::vector<Marker> markers;
  bool diagonal = false;  // draws y = x, and gives both axes one range
};

// What ran when, a lane for each track.
struct ScheduleChart {
  std::string title;
  Timeline timeline;
};

// A cluster from its racks up: rows of switches, and under each a tier of links with its load. A large cluster is drawn
// as its first racks and the switches that they reach.
struct ClusterChart {
  struct Rack {
    int nodes = 1, gpus_per_node = 1;
    int used_gpus = 0;  // from the bottom up
  };
  struct Links {
    std::string name;           // "leaf-spine"
    std::string detail;         // "512 cables of 400 Gb/s"
    double mean = 0, peak = 0;  // as in TierLoad
    // From a box or rack of the row below to a box of the row above.
    std::vector<std::pair<int, int>> cables{};
  };
  struct Level {
    std::string name;  // "spine switches"
    std::int64_t count = 0;
    int drawn = 1;
    Links below{};
  };
  std::string title;
  std::vector<Rack> racks;
  std::string racks_caption;  // "128 nodes in 32 racks"
  std::string processors;     // "1,024 GPUs"
  double computing = 0;       // the share of the time in which those in use compute
  Links scale_up;
  std::vector<Level> levels;  // from the leaves up
};

}  // namespace rackcast
