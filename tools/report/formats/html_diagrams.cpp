#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "tools/report/formats/html_parts.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_lanes = 32;
constexpr std::size_t most_labelled_slices = 4000;  // beyond this a slice is thinner than a pointer
constexpr double lane_length = 1000;

// Every track where they are few; otherwise the compute streams, evenly sampled.
std::vector<const Timeline::Track*> choose_lanes(const Timeline& timeline) {
  std::vector<const Timeline::Track*> lanes;
  for (const Timeline::Track& track : timeline.tracks) {
    if (!track.slices.empty()) lanes.push_back(&track);
  }
  const auto communicates = [](const Timeline::Track* track) { return track->stream != "compute"; };
  if (lanes.size() > most_lanes / 2 && !std::ranges::all_of(lanes, communicates)) std::erase_if(lanes, communicates);
  const std::size_t stride = (lanes.size() + most_lanes - 1) / most_lanes;
  std::vector<const Timeline::Track*> sampled;
  for (std::size_t i = 0; i < lanes.size(); i += stride) sampled.push_back(lanes[i]);
  return sampled;
}

class SchedulePainter {
 public:
  SchedulePainter(Scale scale, bool labelled) : scale_(std::move(scale)), labelled_(labelled) {}

  std::string lane(const Timeline::Track& track) {
    std::string marks;
    std::map<std::string, std::string> outlines;  // by category
    std::map<std::string, double> drawn_to;
    for (const Timeline::Slice& slice : track.slices) {
      const double left = scale_.percent(slice.start.value) * lane_length / 100;
      const double width = scale_.percent(slice.end.value) * lane_length / 100 - left;
      if (labelled_) {
        marks +=
            fmt::format(R"(<rect class="mark {}{}" x="{:.2f}" width="{:.2f}" height="1"><title>{}: {}</title></rect>)",
                        colour(slice.category), width > 6 ? " slice" : "", left, width, escape_html(slice.name),
                        format_duration(slice.end - slice.start));
      } else if (double& end = drawn_to[slice.category]; left >= end) {
        outlines[slice.category] += fmt::format("M{0:.2f} 0h{1:.2f}v1h-{1:.2f}z", left, std::max(width, 0.2));
        end = left + 0.4;
      }
    }
    for (const auto& [category, outline] : outlines) {
      marks += fmt::format(R"(<path class="mark {}" d="{}"><title>{}</title></path>)", colour(category), outline,
                           escape_html(category));
    }
    const std::string name = track.stream == "compute" ? track.rank : track.rank + ", " + track.stream;
    return fmt::format(
        "<div class=\"name\">{}</div><svg class=\"lane\" viewBox=\"0 0 {:.0f} 1\" "
        "preserveAspectRatio=\"none\">{}</svg>\n",
        escape_html(name), lane_length, marks);
  }

  std::string legend() const {
    std::string html;
    for (std::size_t i = 0; i < categories_.size(); ++i) {
      std::string name = categories_[i];
      std::ranges::replace(name, '_', ' ');
      html += fmt::format(R"(<span><i class="{}"></i>{}</span>)", colour_class(i), escape_html(name));
    }
    return "<div class=\"legend\">" + html + "</div>\n";
  }

 private:
  std::string colour(const std::string& category) {
    const auto index = static_cast<std::size_t>(std::ranges::find(categories_, category) - categories_.begin());
    if (index == categories_.size()) categories_.push_back(category);
    return colour_class(index);
  }

  Scale scale_;
  bool labelled_;
  std::vector<std::string> categories_;
};

// A few boxes stand for a level's many devices, fewer toward the top.
int boxes_drawn(const FabricChart& chart, std::size_t level) {
  constexpr std::array<std::int64_t, 5> most{16, 8, 6, 4, 3};
  return static_cast<int>(
      std::clamp<std::int64_t>(chart.levels[level].count, 1, most.at(std::min<std::size_t>(level, 4))));
}

double box_centre(int index, int count) { return 100 * (index + 0.5) / count; }

std::string fabric_level(const FabricChart& chart, std::size_t level) {
  const int count = boxes_drawn(chart, level);
  const double width = std::min(11.0, 72.0 / count);
  std::string boxes;
  for (int i = 0; i < count; ++i) {
    boxes += fmt::format(R"(<rect x="{:.2f}%" width="{:.2f}%" height="100%" rx="3"/>)",
                         box_centre(i, count) - width / 2, width);
  }
  return fmt::format("<svg class=\"devices\">{}</svg><div><b>{}</b> {}</div>\n", boxes,
                     format_count(chart.levels[level].count), escape_html(chart.levels[level].name));
}

std::string fabric_tier(const FabricChart& chart, std::size_t tier, bool busiest) {
  const FabricChart::Links& links = chart.links[tier];
  const int below = boxes_drawn(chart, tier);
  const int above = boxes_drawn(chart, tier + 1);
  std::string lines;
  for (int low = 0; low < below; ++low) {
    for (int high = 0; high < above; ++high) {
      if (tier == 0 && high != low * above / below) continue;  // a GPU sits in one node
      lines += fmt::format(R"(<line x1="{:.2f}%" y1="100%" x2="{:.2f}%"/>)", box_centre(low, below),
                           box_centre(high, above));
    }
  }
  const std::string load = links.peak == 0 ? "idle"
                                           : fmt::format("{} full on average, {} at its peak", format_share(links.mean),
                                                         format_share(links.peak));
  return fmt::format(
      R"(<svg class="cables {0}" stroke-width="{1:.2f}"><title>{2}: {3}</title>{4}</svg>)"
      R"(<div class="tier {0}"><b>{2}{5}</b><br>{6}<svg><rect class="mark" opacity=".3" width="{7:.2f}%" height="100%"/>)"
      R"(<rect class="mark" width="{8:.2f}%" height="100%" data-value="{9}"/></svg>{3}</div>)"
      "\n",
      links.peak == 0 ? "muted"
      : busiest       ? "c5"
                      : "c0",
      0.7 + 2 * links.mean, escape_html(links.name), escape_html(load), lines, busiest ? " (busiest)" : "",
      escape_html(links.detail), 100 * links.peak, 100 * links.mean, links.mean);
}

}  // namespace

std::string html_chart(const ScheduleChart& chart) {
  const std::vector<const Timeline::Track*> lanes = choose_lanes(chart.timeline);
  if (lanes.empty()) return "";
  std::size_t slices = 0;
  std::vector<double> ends;
  for (const Timeline::Track* track : lanes) {
    slices += track->slices.size();
    ends.push_back(track->slices.back().end.value);
  }
  const Scale scale(ends, Measure::seconds, false);
  SchedulePainter painter(scale, slices <= most_labelled_slices);
  std::string html = "<div class=\"rows lanes\">\n";
  for (const Timeline::Track* track : lanes) html += painter.lane(*track);
  return html_figure(chart.title, html + html_x_ticks(scale) + "</div>\n" + painter.legend());
}

std::string html_chart(const FabricChart& chart) {
  if (chart.links.empty() || chart.levels.size() != chart.links.size() + 1) return "";
  const auto busiest = std::ranges::max_element(chart.links, {}, &FabricChart::Links::mean);
  std::string html = "<div class=\"fabric\">\n" + fabric_level(chart, chart.links.size());
  for (std::size_t tier = chart.links.size(); tier-- > 0;) {
    html += fabric_tier(chart, tier, &chart.links[tier] == &*busiest && busiest->mean > 0) + fabric_level(chart, tier);
  }
  return html_figure(chart.title, html + "</div>\n");
}

}  // namespace rackcast
