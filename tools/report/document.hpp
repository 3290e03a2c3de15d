#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tools/report/chart.hpp"
#include "tools/report/numbers.hpp"

namespace rackcast {

// An answer before it has a format. Views build one from results; render.hpp writes it as text, CSV or HTML.
// Every string is plain text: the renderers escape it, so a view never does.

enum class Tone { plain, good, bad, faint, strong };

struct Cell {
  std::string text;
  std::optional<double> value;  // in SI base units; CSV writes it in place of the text
  Tone tone = Tone::plain;

  Cell() = default;
  Cell(std::string words, Tone shade = Tone::plain) : text(std::move(words)), tone(shade) {}
  Cell(const char* words) : text(words) {}
  Cell(std::string words, double raw, Tone shade = Tone::plain) : text(std::move(words)), value(raw), tone(shade) {}
  Cell(double raw, Measure unit, Tone shade = Tone::plain) : Cell(format_value(raw, unit), raw, shade) {}
};

struct Column {
  std::string heading;  // a table whose headings are all empty has no heading row
  std::string key;      // the heading in CSV, ending in its unit; `heading` where empty
};

// A column is set flush right where it holds raw values. In a terminal, long text wraps within its column.
struct Table {
  std::string title;
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;  // a short row ends in empty cells
  // Each row is a variant: shown side by side, a row to a column, for as long as that fits.
  bool side_by_side = false;
};

struct Paragraph {
  std::string text;
  Tone tone = Tone::plain;
};

struct BulletList {
  std::vector<std::string> items;
};

// Shown as it is, never wrapped: flags, a script, JSON.
struct CodeBlock {
  std::string title;
  std::string text;
  bool folded = false;  // HTML shows only the title until it is clicked
};

using Block =
    std::variant<Paragraph, BulletList, Table, CodeBlock, BarChart, StackedChart, XyChart, ScheduleChart, ClusterChart>;

enum class Audience { everyone, html_only, text_only };

struct Section {
  std::string title;  // may be empty
  std::vector<Block> blocks;
  Audience audience = Audience::everyone;
  bool on_first_page = false;  // HTML prints these with the heading on one sheet, and the rest after them
};

// A headline figure, set large under the verdict in HTML. Text leaves it out, so a table must hold it too.
struct KeyFigure {
  std::string label;
  std::string value;
  std::string note;
};

struct Document {
  std::string title;
  std::string subtitle;  // what was asked: the job and the cluster in a line
  std::string verdict;   // the answer in a sentence or two
  std::string reason;    // why, in smaller type
  std::vector<KeyFigure> key_figures;
  std::vector<std::string> warnings;
  std::vector<Section> sections;
  std::optional<Table> csv;  // what --csv writes; the first table of the sections where absent

  // Appends a section. The reference holds until the next call.
  Section& section(std::string heading, Audience audience = Audience::everyone);
  Section& first_page_section(std::string heading, Audience audience = Audience::everyone);
  // Appends a block to the last section, or to a first one without a title.
  void add(Block block);
};

}  // namespace rackcast
