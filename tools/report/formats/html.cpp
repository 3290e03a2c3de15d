#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scenarios/keys/text.hpp"
#include "tools/report/formats/html_parts.hpp"
#include "tools/report/printable.hpp"
#include "tools/report/render.hpp"

namespace rackcast {
namespace {

// The policy forbids scripts and requests outright, whatever a name in the report might hold.
constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="Rackcast )" RACKCAST_VERSION R"(">
<link rel="icon" href="data:,">
)";

// The shapes of scatter points, which tell series apart without colour.
constexpr std::string_view point_shapes = R"(<svg class="shapes" aria-hidden="true"><defs>
<circle id="shape0" r="4"/><path id="shape1" d="M-3.6-3.6h7.2v7.2h-7.2z"/><path id="shape2" d="M0-5l5 5-5 5-5-5z"/>
<path id="shape3" d="M0-5l5 9h-10z"/><path id="shape4" d="M0 5l5-9h-10z"/>
</defs></svg>
)";

std::string escape_markup(std::string_view text) {
  std::string html = scan::replace_all(text, "&", "&amp;");
  for (const auto& [mark, entity] : {std::pair{"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}}) {
    html = scan::replace_all(html, mark, entity);
  }
  return html;
}

std::string tone_class(Tone tone) {
  switch (tone) {
    case Tone::good:
      return "good";
    case Tone::bad:
      return "bad";
    case Tone::faint:
      return "faint";
    case Tone::strong:
      return "strong";
    case Tone::plain:
      break;
  }
  return "";
}

// Nothing where there is no text.
std::string text_element(std::string_view tag, std::string_view classes, const std::string& text) {
  if (text.empty()) return "";
  const std::string attribute = classes.empty() ? "" : fmt::format(R"( class="{}")", classes);
  return fmt::format("<{0}{1}>{2}</{0}>\n", tag, attribute, escape_html(text));
}

std::string html_list(const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items) html += text_element("li", "", item);
  return html.empty() ? "" : "<ul>\n" + html + "</ul>\n";
}

struct HtmlBlock {
  std::string operator()(const Paragraph& paragraph) const {
    return text_element("p", tone_class(paragraph.tone), paragraph.text);
  }
  std::string operator()(const BulletList& list) const { return html_list(list.items); }
  std::string operator()(const Table& table) const {
    if (table.rows.empty()) return "";
    const bool turned = table.side_by_side && table.rows.size() <= most_side_by_side;
    return html_grid(turned ? grid_side_by_side(table) : grid_of_rows(table), table.title);
  }
  std::string operator()(const CodeBlock& code) const {
    const std::string text = "<pre>" + escape_markup(printable_lines(code.text)) + "</pre>\n";
    if (!code.folded) return text_element("h3", "", code.title) + text;
    return "<details>" + text_element("summary", "", code.title) + text + "</details>\n";
  }
  template <class Chart>
  std::string operator()(const Chart& chart) const {
    return html_chart(chart);
  }
};

std::string html_header(const Document& document) {
  std::string html = "<header>\n<p class=\"brand\">Rackcast</p>\n" + text_element("h1", "", document.title) +
                     text_element("p", "subtitle", document.subtitle);
  if (!document.verdict.empty()) {
    html += "<div class=\"verdict\">\n" + text_element("p", "answer", document.verdict) +
            text_element("p", "reason", document.reason) + "</div>\n";
  }
  return html + "</header>\n";
}

std::string html_sections(const Document& document, bool of_first_page) {
  std::string html;
  for (const Section& section : document.sections) {
    if (section.on_first_page == of_first_page) html += render_html_section(section);
  }
  return html;
}

// The size of type, in pixels, at which this markup fits one sheet of A4 or Letter. Each of its lines takes a row, and
// long ones wrap; so its height is about rows × size + letters × size² / width.
double first_page_type_size(std::string_view html) {
  constexpr double usual_size = 12.5, sheet_height = 920, line_height = 1.3, letters_by_size = 1100, fixed_rows = 8;
  double rows = fixed_rows, letters = 0;
  for (std::string_view rest = html; !rest.empty();) {
    const std::string_view line = scan::take_until(rest, '\n');
    double shown = 0;
    bool in_tag = false;
    for (const char letter : line) {
      in_tag = letter == '<' || (in_tag && letter != '>');
      shown += in_tag || letter == '>' ? 0 : 1;
    }
    // A table's cells share the width, and the answer is set large.
    const bool roomy = line.starts_with("<tr") || line.starts_with("<h") || scan::contains(line, "\"answer\"");
    rows += shown > 0 ? 0.6 : 0;
    letters += shown * (roomy ? 2 : 1);
  }
  const double a = letters / letters_by_size * line_height, b = rows * line_height;
  return std::min(usual_size, 2 * sheet_height / (b + std::sqrt(b * b + 4 * a * sheet_height)));
}

}  // namespace

std::string escape_html(std::string_view text) { return escape_markup(printable(text)); }

std::string html_grid(const Grid& grid, const std::string& title) {
  std::string html = text_element("h3", "", title) + "<div class=\"table\" tabindex=\"0\"><table>\n";
  if (!grid.headings.empty()) {
    html += "<thead><tr>";
    for (std::size_t i = 0; i < grid.headings.size(); ++i) {
      html +=
          fmt::format("<th{}>{}</th>", grid.flush_right[i] ? " class=\"right\"" : "", escape_html(grid.headings[i]));
    }
    html += "</tr></thead>\n";
  }
  for (const auto& row : grid.rows) {
    html += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) {
      std::string classes = tone_class(row[i].tone);
      if (grid.flush_right[i]) classes += " right";
      if (row[i].text.size() > 20) classes += " prose";
      html +=
          fmt::format("<td{}>{}</td>", classes.empty() ? "" : " class=\"" + classes + '"', escape_html(row[i].text));
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

std::string render_html_key_figures(const std::vector<KeyFigure>& figures) {
  std::string html;
  for (const KeyFigure& figure : figures) {
    html += "<div>" + text_element("dt", "", figure.label) +
            text_element("dd", figure.value.size() > 11 ? "value wordy" : "value", figure.value) +
            text_element("dd", "note", figure.note) + "</div>\n";
  }
  return html.empty() ? "" : "<dl class=\"key-figures\">\n" + html + "</dl>\n";
}

std::string render_html_section(const Section& section) {
  if (section.audience == Audience::text_only) return "";
  std::string blocks;
  for (const Block& block : section.blocks) blocks += std::visit(HtmlBlock{}, block);
  return blocks.empty() ? "" : "<section>\n" + text_element("h2", "", section.title) + blocks + "</section>\n";
}

std::string report_styles() { return std::string(report_style_sheet()); }
std::string chart_shapes() { return std::string(point_shapes); }

std::string render_html(const Document& document) {
  const std::string header = html_header(document);
  const std::string first_page = html_sections(document, true);
  std::string opening = render_html_key_figures(document.key_figures);
  std::string body = "<body>";
  if (!first_page.empty()) {
    opening = "<div class=\"first-page\">\n" + opening + first_page + "</div>\n";
    body = fmt::format(R"(<body class="briefed" style="--brief:{:.2f}px">)", first_page_type_size(header + opening));
  }
  std::string html = fmt::format("{}<title>{}</title>\n<style>{}</style>\n</head>\n{}\n{}{}<main>\n{}", page_head,
                                 escape_html(document.title.empty() ? "Rackcast" : document.title),
                                 report_style_sheet(), body, point_shapes, header, opening);
  if (!document.warnings.empty()) {
    html += "<aside>\n<h2>Read with care</h2>\n" + html_list(document.warnings) + "</aside>\n";
  }
  html += html_sections(document, false);
  return html + "</main>\n<footer>Made by Rackcast " RACKCAST_VERSION
                ". Point at a chart to see its figures.</footer>\n</body>\n</html>\n";
}

}  // namespace rackcast
