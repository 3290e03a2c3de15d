#include <algorithm>
#include <array>
#include <cmath>

#include "tools/report/formats/text_table.hpp"
#include "tools/report/printable.hpp"

namespace rackcast {
namespace {

// A bar of `share` of `width` columns, to an eighth of a column.
Cell text_bar(double share, int width, Tone tone) {
  constexpr std::array<const char*, 8> eighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto length = share > 0 ? static_cast<std::size_t>(std::lround(std::min(share, 1.0) * width * 8)) : 0;
  std::string bar;
  for (std::size_t i = 0; i < length / 8; ++i) bar += "█";
  return {bar + eighths.at(length % 8), tone};
}

class TextWriter {
 public:
  explicit TextWriter(const TextStyle& style) : style_(style) {}

  std::string write(const Document& document) {
    line(document.title, Tone::strong);
    line(document.subtitle, Tone::faint);
    gap();
    line(document.verdict, Tone::good);
    line(document.reason, Tone::plain);
    for (const Section& section : document.sections) {
      if (section.audience == Audience::html_only) continue;
      heading_ = section.title;
      for (const Block& block : section.blocks) std::visit(*this, block);
    }
    gap();
    for (const std::string& warning : document.warnings) hanging("Warning: ", warning, Tone::bad);
    while (text_.ends_with("\n\n")) text_.pop_back();
    return std::move(text_);
  }

  void operator()(const Paragraph& paragraph) {
    open_block("");
    hanging(heading_written_ ? "  " : "", paragraph.text, paragraph.tone);
  }

  void operator()(const BulletList& list) {
    if (list.items.empty()) return;
    open_block("");
    for (const std::string& item : list.items) hanging("  - ", item, Tone::plain);
  }

  void operator()(const CodeBlock& code) {
    open_block(code.title);
    const std::string lines = printable_lines(code.text);
    for (std::size_t start = 0; start < lines.size();) {
      const std::size_t end = std::min(lines.find('\n', start), lines.size());
      text_ += (end > start ? "  " : "") + lines.substr(start, end - start) + '\n';
      start = end + 1;
    }
  }

  void operator()(const Table& table) {
    if (table.rows.empty()) return;
    open_block(table.title);
    if (table.side_by_side && table.rows.size() <= most_side_by_side) {
      const Grid turned = grid_side_by_side(table);
      if (grid_fits(turned, style_)) {
        text_ += draw_grid(turned, style_);
        return;
      }
    }
    text_ += draw_grid(grid_of_rows(table), style_);
  }

  void operator()(const BarChart& chart) {
    double longest = 0;
    for (const auto& bar : chart.bars) longest = std::max(longest, bar.value);
    Table table{.title = chart.title};
    for (const auto& bar : chart.bars) {
      const Tone tone = bar.best ? Tone::good : Tone::plain;
      auto& row = table.rows.emplace_back(std::vector<Cell>{
          bar.label, {bar.value, chart.unit, tone}, text_bar(bar.value / longest, style_.width / 4, tone)});
      if (!bar.low || !bar.high) continue;
      row.emplace_back(format_value(*bar.low, chart.unit) + " to " + format_value(*bar.high, chart.unit), Tone::faint);
    }
    (*this)(table);
  }

  void operator()(const StackedChart& chart) {
    if (chart.stacks.empty()) return;
    Table table = stacks_as_table(chart, chart.parts.size());
    const bool roomy = chart.stacks.size() <= 2 && style_.width >= 80;
    if (roomy) {
      open_block(chart.title);
      text_ += draw_grid(parts_with_bars(chart, table), style_);
      return;
    }
    if (chart.stacks.size() > most_side_by_side) table = stacks_as_table(chart, 6);
    table.title = chart.title;
    (*this)(table);
  }

  void operator()(const XyChart& /*drawn only in HTML*/) {}
  void operator()(const ScheduleChart& /*drawn only in HTML*/) {}
  void operator()(const ClusterChart& /*drawn only in HTML*/) {}

 private:
  // A part to a row, and for each stack its figure, its share and a bar.
  Grid parts_with_bars(const StackedChart& chart, const Table& table) const {
    double largest = 0;
    for (const auto& stack : chart.stacks) {
      for (const double value : stack.values) largest = std::max(largest, value);
    }
    const bool alone = chart.stacks.size() == 1;
    const Grid figures = grid_side_by_side(table);
    Grid grid{{""}, {}, {false}};
    for (const auto& row : figures.rows) grid.rows.push_back({row[0]});
    for (std::size_t i = 0; i < chart.stacks.size(); ++i) {
      grid.headings.insert(grid.headings.end(), {chart.stacks[i].label, "", ""});
      grid.flush_right.insert(grid.flush_right.end(), {true, true, false});
      for (std::size_t part = 0; part < grid.rows.size(); ++part) {
        const Cell& figure = figures.rows[part][i + 1];
        const double value = part < chart.parts.size() ? figure.value.value_or(0) : 0;
        const Cell share(value == 0 ? "" : format_share(value / stack_total(chart.stacks[i])), Tone::faint);
        const int width = style_.width / (alone ? 3 : 9);
        grid.rows[part].insert(grid.rows[part].end(), {figure, share, text_bar(value / largest, width, Tone::faint)});
      }
    }
    if (alone) grid.headings.clear();
    return grid;
  }

  void gap() {
    if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
  }

  void line(const std::string& words, Tone tone) { hanging("", words, tone); }

  void hanging(const std::string& lead, const std::string& words, Tone tone) {
    if (words.empty()) return;
    std::string margin = lead;
    for (const std::string& piece : wrap_text(printable(words), style_.width - display_width(lead))) {
      text_ += in_tone(margin + piece, tone, style_) + '\n';
      margin.assign(lead.size(), ' ');
    }
  }

  // A section's heading waits for its first block, since a terminal may draw none of them.
  void open_block(const std::string& title) {
    gap();
    heading_written_ = heading_written_ || !heading_.empty();
    line(heading_, Tone::strong);
    if (title != heading_) hanging(heading_written_ ? "  " : "", title, heading_written_ ? Tone::faint : Tone::strong);
    heading_.clear();
  }

  const TextStyle& style_;
  std::string text_;
  std::string heading_;
  bool heading_written_ = false;
};

}  // namespace

std::string render_text(const Document& document, const TextStyle& style) { return TextWriter(style).write(document); }

}  // namespace rackcast
