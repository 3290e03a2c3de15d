#include <fmt/core.h>

#include <algorithm>

#include "tools/report/formats/html_parts.hpp"

namespace rackcast {
namespace {

constexpr int load_steps = 5;
constexpr int most_processors_in_a_row = 8;  // each square of a wider node stands for several
constexpr int most_nodes_in_a_drawn_rack = 20;
constexpr int rack_padding = 4;

std::string load_class(double load) {
  return fmt::format("load{}", load <= 0 ? 0 : 1 + std::min(load_steps - 1, static_cast<int>(load * load_steps)));
}

std::string load_legend() {
  std::string html = R"(<div class="legend"><span>Busy for:</span><span><i class="load0"></i>idle</span>)";
  for (int step = 0; step < load_steps; ++step) {
    html += fmt::format(R"(<span><i class="load{}"></i>{} to {}%</span>)", step + 1, 100 * step / load_steps,
                        100 * (step + 1) / load_steps);
  }
  return html + "<span>of the time. A tier has the colour of its fullest link.</span></div>\n";
}

double box_centre(int index, int count) { return 100 * (index + 0.5) / count; }

std::string describe_load(const ClusterChart::Links& links) {
  if (links.peak == 0) return "no traffic recorded";  // idle, or under a queue, which follows no links
  return fmt::format("{} full on average, {} at its peak", format_share(links.mean), format_share(links.peak));
}

std::string load_gauge(const ClusterChart::Links& links, const std::string& load, bool busiest) {
  return fmt::format(R"(<div class="tier {}"><b>{}</b>{}<br>{}<svg><title>{}</title>)"
                     R"(<rect class="mark" opacity=".3" width="{:.2f}%" height="100%"/>)"
                     R"(<rect class="mark" width="{:.2f}%" height="100%" data-value="{}"/></svg>{}</div>)"
                     "\n",
                     load_class(links.mean), escape_html(links.name),
                     busiest ? R"(<span class="busiest">busiest</span>)" : "", escape_html(links.detail),
                     escape_html(load), 100 * links.peak, 100 * links.mean, links.mean, escape_html(load));
}

std::string switch_row(const ClusterChart::Level& level) {
  const double width = std::min(11.0, 72.0 / level.drawn);
  std::string boxes;
  for (int box = 0; box < level.drawn; ++box) {
    boxes += fmt::format(R"(<rect x="{:.2f}%" width="{:.2f}%" height="100%" rx="3"/>)",
                         box_centre(box, level.drawn) - width / 2, width);
  }
  return fmt::format(
      "<svg class=\"devices\" aria-hidden=\"true\">{}</svg><div><b>{}</b> {}{}</div>\n", boxes,
      format_count(level.count), escape_html(level.name),
      level.count > level.drawn ? fmt::format(R"( <span class="faint">({} drawn)</span>)", level.drawn) : "");
}

std::string cable_band(const ClusterChart::Links& links, int below, int above) {
  std::string lines;
  for (const auto& [low, high] : links.cables) {
    lines +=
        fmt::format(R"(<line x1="{:.2f}%" y1="100%" x2="{:.2f}%"/>)", box_centre(low, below), box_centre(high, above));
  }
  const double thinning = std::clamp(32.0 / static_cast<double>(links.cables.size() + 1), 0.4, 1.0);
  return fmt::format(R"(<svg class="cables {}" stroke-width="{:.2f}"><title>{}: {}</title>{}</svg>)",
                     load_class(links.mean), (1.4 + 1.6 * links.mean) * thinning, escape_html(links.name),
                     escape_html(describe_load(links)), lines);
}

// A node is a row of its processors, over a bar for the links between them.
std::string rack_row(const ClusterChart& chart) {
  const int racks = static_cast<int>(chart.racks.size());
  const int tallest =
      std::min(most_nodes_in_a_drawn_rack, std::ranges::max(chart.racks, {}, &ClusterChart::Rack::nodes).nodes);
  const int pitch = std::clamp(150 / tallest, 9, 22);
  const int height = tallest * pitch + 2 * rack_padding;
  const double width = std::min(18.0, 86.0 / racks);
  const double inside = 0.88 * width;
  std::string shapes;
  for (int index = 0; index < racks; ++index) {
    const ClusterChart::Rack& rack = chart.racks[index];
    const double left = box_centre(index, racks) - inside / 2;
    const int squares = std::min(rack.gpus_per_node, most_processors_in_a_row);
    shapes += fmt::format(R"(<rect class="rack" x="{:.2f}%" width="{:.2f}%" height="{}" rx="3"/>)",
                          box_centre(index, racks) - width / 2, width, height);
    for (int node = 0; node < std::min(rack.nodes, tallest); ++node) {
      const int top = height - rack_padding - (node + 1) * pitch + 1;
      const int used = rack.used_gpus - node * rack.gpus_per_node;
      for (int square = 0; square < squares; ++square) {
        shapes += fmt::format(R"(<rect class="processor {}" x="{:.2f}%" y="{}" width="{:.2f}%" height="{}"/>)",
                              load_class(square * rack.gpus_per_node / squares < used ? chart.computing : 0),
                              left + inside * square / squares, top, inside / squares, pitch * 3 / 5);
      }
      shapes += fmt::format(R"(<rect class="processor {}" x="{:.2f}%" y="{}" width="{:.2f}%" height="{}"/>)",
                            load_class(used > 0 ? chart.scale_up.mean : 0), left, top + pitch * 3 / 5, inside,
                            std::max(2, pitch / 5));
    }
  }
  return fmt::format(R"(<svg class="racks" height="{}"><title>{}</title>{}</svg>)", height,
                     escape_html(chart.racks_caption), shapes);
}

}  // namespace

std::string html_chart(const ClusterChart& chart) {
  if (chart.racks.empty()) return "";
  double most = std::max(chart.computing, chart.scale_up.mean);
  for (const ClusterChart::Level& level : chart.levels) most = std::max(most, level.below.mean);
  const auto gauge = [&](const ClusterChart::Links& links, const std::string& load) {
    return load_gauge(links, load, links.mean == most && most > 0);
  };

  std::string html = "<div class=\"fabric\">\n";
  for (std::size_t index = chart.levels.size(); index-- > 0;) {
    const ClusterChart::Level& level = chart.levels[index];
    const int below = index > 0 ? chart.levels[index - 1].drawn : static_cast<int>(chart.racks.size());
    html += switch_row(level) + cable_band(level.below, below, level.drawn) +
            gauge(level.below, describe_load(level.below));
  }
  html += rack_row(chart) + "<div>" +
          gauge({chart.processors, chart.racks_caption, chart.computing, chart.computing},
                fmt::format("computing for {} of the time", format_share(chart.computing))) +
          gauge(chart.scale_up, describe_load(chart.scale_up)) + "</div></div>\n";
  return html_figure(chart.title, html + load_legend());
}

}  // namespace rackcast
