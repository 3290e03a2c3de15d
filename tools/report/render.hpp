#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tools/report/document.hpp"

namespace rackcast {

struct TextStyle {
  int width = 100;
  bool colour = false;
};

std::string render_text(const Document& document, const TextStyle& style = {});

// The table that CSV holds. Both throw InputError where the document has none.
const Table& main_table(const Document& document);
std::string render_csv(const Document& document);
// The same a line at a time, for a table that is too long to hold.
std::string csv_heading_line(const std::vector<Column>& columns);
std::string csv_line(const std::vector<Cell>& row, std::size_t columns);

// One file that needs no script, font or network.
std::string render_html(const Document& document);

// Pieces of that file, for a page that lays them out itself. It needs the styles, and the shapes once in its body.
std::string render_html_section(const Section& section);  // empty where HTML shows nothing of it
std::string render_html_key_figures(const std::vector<KeyFigure>& figures);
std::string report_styles();
std::string chart_shapes();

struct NamedTimeline {
  std::string name;  // of the variant; empty where there is only one
  const Timeline* timeline = nullptr;
};

// The Trace Event format, which Perfetto opens: a process for each rank, a thread for each stream.
std::string render_chrome_trace(const std::vector<NamedTimeline>& timelines);

}  // namespace rackcast
