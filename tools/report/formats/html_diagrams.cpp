#include <fmt/core.h>

#include <algorithm>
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

}  // namespace rackcast
