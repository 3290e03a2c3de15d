#include <fmt/core.h>

#include <algorithm>

#include "tools/report/formats/html_parts.hpp"

namespace rackcast {
namespace {

std::string svg_bar(const Scale& scale, double from, double size, const std::string& classes, const std::string& tip) {
  if (!scale.shows(size) || !scale.shows(from)) return "";
  const double left = scale.percent(std::min(from, from + size));
  return fmt::format(
      R"(<rect class="mark {}" x="{:.3f}%" y="16%" width="{:.3f}%" height="68%" data-value="{}"><title>{}</title></rect>)",
      classes, left, scale.percent(std::max(from, from + size)) - left, size, escape_html(tip));
}

std::string svg_whisker(const Scale& scale, double low, double high) {
  if (!scale.shows(low) || !scale.shows(high)) return "";
  return fmt::format(R"(<g class="whisker"><line x1="{0:.3f}%" x2="{1:.3f}%" y1="50%" y2="50%"/>)"
                     R"(<line x1="{0:.3f}%" x2="{0:.3f}%" y1="32%" y2="68%"/>)"
                     R"(<line x1="{1:.3f}%" x2="{1:.3f}%" y1="32%" y2="68%"/></g>)",
                     scale.percent(low), scale.percent(high));
}

std::string bar_row(const std::string& label, const Scale& scale, const std::string& marks, const std::string& total) {
  return fmt::format("<div class=\"name\">{}</div><svg>{}{}</svg><div class=\"total\">{}</div>\n", escape_html(label),
                     svg_x_grid(scale), marks, escape_html(total));
}

std::string bar_rows(const std::string& rows, const Scale& scale) {
  return "<div class=\"rows bars\">\n" + rows + html_x_ticks(scale) + "</div>\n";
}

// One whole is easier to read as a bar for each part.
BarChart parts_as_bars(const StackedChart& chart) {
  BarChart bars{chart.title, chart.unit};
  const auto& stack = chart.stacks.front();
  for (std::size_t i = 0; i < std::min(chart.parts.size(), stack.values.size()); ++i) {
    bars.bars.push_back(
        {fmt::format("{} ({})", chart.parts[i], format_share(stack.values[i] / stack_total(stack))), stack.values[i]});
  }
  return bars;
}

}  // namespace

std::string html_figure(const std::string& title, const std::string& body) {
  const std::string caption = title.empty() ? "" : "<figcaption>" + escape_html(title) + "</figcaption>\n";
  return "<figure>\n" + caption + body + "</figure>\n";
}

std::string html_x_ticks(const Scale& scale) {
  // On a phone, a crowded axis shows every second label.
  std::string svg = fmt::format(R"(<svg class="ticks{}">)", scale.ticks().size() > 3 ? " crowded" : "");
  for (const Scale::Tick& tick : scale.ticks()) {
    svg += fmt::format(R"(<text x="{:.2f}%" y="16" text-anchor="middle">{}</text>)", scale.percent(tick.value),
                       escape_html(tick.label));
  }
  return svg + "</svg>\n";
}

std::string svg_x_grid(const Scale& scale) {
  std::string svg;
  for (const Scale::Tick& tick : scale.ticks()) {
    svg += fmt::format(R"(<line class="gridline" x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)", scale.percent(tick.value));
  }
  return svg;
}

std::string html_chart(const BarChart& chart) {
  if (chart.bars.empty()) return "";
  std::vector<double> values;
  for (const auto& bar : chart.bars) {
    values.insert(values.end(), {bar.value, bar.low.value_or(0), bar.high.value_or(0)});
  }
  const Scale scale(values, chart.unit, false);
  const bool has_best = std::ranges::any_of(chart.bars, &BarChart::Bar::best);
  std::string rows;
  for (const auto& bar : chart.bars) {
    const std::string figure = format_value(bar.value, chart.unit);
    std::string tip = bar.label + ": " + figure;
    std::string whisker;
    if (bar.low && bar.high) {
      tip += fmt::format(" ({} to {})", format_value(*bar.low, chart.unit), format_value(*bar.high, chart.unit));
      whisker = svg_whisker(scale, *bar.low, *bar.high);
    }
    const char* colour = bar.best || !has_best ? "c0" : "runner-up";
    rows += bar_row(bar.label, scale, svg_bar(scale, 0, bar.value, colour, tip) + whisker, figure);
  }
  return html_figure(chart.title, bar_rows(rows, scale));
}

std::string html_chart(const StackedChart& chart) {
  if (chart.stacks.empty()) return "";
  if (chart.stacks.size() == 1) return html_chart(parts_as_bars(chart));
  std::vector<double> totals;
  totals.reserve(chart.stacks.size());
  for (const auto& stack : chart.stacks) totals.push_back(stack_total(stack));
  const Scale scale(totals, chart.unit, false);
  std::string rows;
  for (const auto& stack : chart.stacks) {
    std::string marks;
    double from = 0;
    for (std::size_t i = 0; i < std::min(chart.parts.size(), stack.values.size()); ++i) {
      const double value = stack.values[i];
      if (value == 0) continue;
      marks += svg_bar(scale, from, value, "part " + colour_class(i),
                       fmt::format("{}, {}: {} ({})", stack.label, chart.parts[i], format_value(value, chart.unit),
                                   format_share(value / stack_total(stack))));
      from += value;
    }
    rows += bar_row(stack.label, scale, marks, format_value(stack_total(stack), chart.unit));
  }
  std::string legend;
  for (std::size_t i = 0; i < chart.parts.size(); ++i) {
    legend += fmt::format(R"(<span><i class="{}"></i>{}</span>)", colour_class(i), escape_html(chart.parts[i]));
  }
  // A phone has no hover.
  const Table table = stacks_as_table(chart, chart.parts.size());
  const Grid grid = table.rows.size() <= most_side_by_side ? grid_side_by_side(table) : grid_of_rows(table);
  return html_figure(
      chart.title, fmt::format("{}<div class=\"legend\">{}</div>\n<details><summary>The figures</summary>{}</details>",
                               bar_rows(rows, scale), legend, html_grid(grid, "")));
}

}  // namespace rackcast
