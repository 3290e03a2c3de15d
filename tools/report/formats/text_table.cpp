#include "tools/report/formats/text_table.hpp"

#include <algorithm>
#include <numeric>

#include "tools/report/printable.hpp"

namespace rackcast {
namespace {

constexpr int column_gap = 2;  // also the indent
constexpr int narrowest_text = 18;
constexpr int narrowest_among_figures = 10;  // "1.48 s to" above "3.29 s"

struct ColumnWidth {
  int least = 0;  // figures whole, text and heading wrapped
  int cells = 0;  // only the heading wrapped
  int most = 0;   // nothing wrapped
};

int longest_word(std::string_view text) {
  int longest = 0;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(' '), text.size() - 1) + 1;
    longest = std::max(longest, display_width(text.substr(0, text[end - 1] == ' ' ? end - 1 : end)));
    text.remove_prefix(end);
  }
  return longest;
}

ColumnWidth measure_column(const Grid& grid, std::size_t column) {
  ColumnWidth width;
  if (!grid.headings.empty()) {
    const std::string heading = printable(grid.headings[column]);
    width.most = display_width(heading);
    width.least = width.cells = std::min(std::max(longest_word(heading), width.most / 3), narrowest_text);
  }
  const int narrowest = grid.flush_right[column] ? narrowest_among_figures : narrowest_text;
  for (const auto& row : grid.rows) {
    const int whole = display_width(printable(row[column].text));
    const int wrapped = std::clamp(longest_word(row[column].text), narrowest, narrowest_text);
    width.least = std::max(width.least, row[column].value ? whole : std::min(whole, wrapped));
    width.cells = std::max(width.cells, whole);
  }
  width.most = std::max(width.most, width.cells);
  return width;
}

// Hands out the spare room a column at a time, to cells before headings, so that short columns never wrap.
std::vector<int> share_out_width(const std::vector<ColumnWidth>& wanted, int total) {
  std::vector<int> widths;
  for (const ColumnWidth& width : wanted) {
    widths.push_back(width.least);
    total -= width.least + column_gap;
  }
  for (const auto goal : {&ColumnWidth::cells, &ColumnWidth::most}) {
    for (bool grew = true; grew;) {
      grew = false;
      for (std::size_t i = 0; i < widths.size() && total > 0; ++i) {
        if (widths[i] >= wanted[i].*goal) continue;
        ++widths[i];
        --total;
        grew = true;
      }
    }
  }
  return widths;
}

class GridPainter {
 public:
  GridPainter(const Grid& grid, std::vector<std::size_t> columns, std::vector<int> widths, const TextStyle& style)
      : grid_(grid), columns_(std::move(columns)), widths_(std::move(widths)), style_(style) {}

  std::string paint() const {
    std::string text;
    if (!grid_.headings.empty()) {
      std::vector<Cell> headings;
      headings.reserve(grid_.headings.size());
      for (const std::string& heading : grid_.headings) headings.emplace_back(heading, Tone::strong);
      text += paint_row(headings, true);
      std::string rule;
      const int length =
          std::accumulate(widths_.begin(), widths_.end(), 0) + column_gap * (static_cast<int>(widths_.size()) - 1);
      for (int i = 0; i < length; ++i) rule += "─";
      text += std::string(column_gap, ' ') + in_tone(rule, Tone::faint, style_) + '\n';
    }
    for (const auto& row : grid_.rows) text += paint_row(row, false);
    return text;
  }

 private:
  std::string paint_row(const std::vector<Cell>& row, bool sits_on_bottom) const {
    std::vector<std::vector<std::string>> wrapped;
    std::size_t height = 0;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      wrapped.push_back(wrap_text(printable(row[columns_[i]].text), widths_[i]));
      height = std::max(height, wrapped.back().size());
    }
    for (auto& lines : wrapped) lines.insert(sits_on_bottom ? lines.begin() : lines.end(), height - lines.size(), "");
    std::string text;
    for (std::size_t line = 0; line < height; ++line) {
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        const std::string padding(std::max(0, widths_[i] - display_width(wrapped[i][line])), ' ');
        const std::string piece = in_tone(wrapped[i][line], row[columns_[i]].tone, style_);
        text.append(column_gap, ' ') += grid_.flush_right[columns_[i]] ? padding + piece : piece + padding;
      }
      text.erase(text.find_last_not_of(' ') + 1);
      text += '\n';
    }
    return text;
  }

  const Grid& grid_;
  std::vector<std::size_t> columns_;
  std::vector<int> widths_;
  const TextStyle& style_;
};

}  // namespace

std::string in_tone(const std::string& text, Tone tone, const TextStyle& style) {
  if (!style.colour || tone == Tone::plain || text.empty()) return text;
  const char* code = tone == Tone::good ? "1;36" : tone == Tone::bad ? "33" : tone == Tone::faint ? "2" : "1";
  return std::string("\x1b[") + code + "m" + text + "\x1b[0m";
}

bool grid_fits(const Grid& grid, const TextStyle& style) {
  int needed = 0;
  for (std::size_t i = 0; i < grid.flush_right.size(); ++i) needed += measure_column(grid, i).least + column_gap;
  return needed <= style.width;
}

std::string draw_grid(const Grid& grid, const TextStyle& style) {
  const std::size_t count = grid.flush_right.size();
  if (count == 0) return "";
  ColumnWidth first = measure_column(grid, 0);
  if (!grid_fits(grid, style)) first.least = std::max(first.least, std::min(first.cells, style.width / 3));
  std::string text;
  std::size_t next = 1;
  do {
    std::vector<std::size_t> columns{0};
    std::vector<ColumnWidth> wanted{first};
    for (int used = first.least + column_gap; next < count; ++next) {
      const ColumnWidth width = measure_column(grid, next);
      used += width.least + column_gap;
      if (used > style.width && columns.size() > 1) break;
      columns.push_back(next);
      wanted.push_back(width);
    }
    if (!text.empty()) text += '\n';
    text += GridPainter(grid, columns, share_out_width(wanted, style.width), style).paint();
  } while (next < count);
  return text;
}

}  // namespace rackcast
