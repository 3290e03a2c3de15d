#include "tools/report/render.hpp"

#include <doctest/doctest.h>

#include <sstream>

#include "sim/error.hpp"
#include "tools/report/printable.hpp"

namespace rackcast {
namespace {

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

int widest_line(const std::string& text) {
  int widest = 0;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) widest = std::max(widest, display_width(line));
  return widest;
}

Document document_of_variants(int count) {
  Table table{.columns = {{"", "name"}, {"Step time", "step_time_s"}, {"Plan"}}, .side_by_side = true};
  for (int i = 1; i <= count; ++i) {
    table.rows.push_back({"offer " + std::to_string(i), {i * 0.5, Measure::seconds}, "tensor 8"});
  }
  Document document;
  document.add(std::move(table));
  return document;
}

TEST_CASE("a few variants stand side by side, and many become rows") {
  CHECK(render_text(document_of_variants(2)) ==
        "              offer 1   offer 2\n"
        "  ─────────────────────────────\n"
        "  Step time    500 ms    1.00 s\n"
        "  Plan       tensor 8  tensor 8\n");
  CHECK(mentions(render_text(document_of_variants(7)), "\n  offer 7     3.50 s  tensor 8\n"));
}

TEST_CASE("text fits its width however wide the table, and loses no figure") {
  Table table;
  std::vector<Cell>& row = table.rows.emplace_back();
  row.emplace_back(std::string(150, 'x') + " 日本語の名前");
  table.columns.emplace_back();
  for (int i = 0; i < 30; ++i) {
    table.columns.push_back({"A rather long heading"});
    row.emplace_back(1000 + i, Measure::count);
  }
  Document document{.verdict = std::string(250, 'v'), .warnings = {std::string(120, 'w')}};
  document.add(std::move(table));
  for (const int width : {40, 80, 100}) {
    const std::string text = render_text(document, {width});
    CHECK(widest_line(text) <= width);
    for (int i = 0; i < 30; ++i) CHECK(mentions(text, format_count(1000 + i)));
  }
}

TEST_CASE("a line breaks before a figure rather than between it and its unit") {
  CHECK(wrap_text("links of 400 Gb/s", 13) == std::vector<std::string>{"links of", "400 Gb/s"});
}

TEST_CASE("bars are as long as their parts") {
  Document document;
  document.add(StackedChart{"", Measure::seconds, {"Compute", "Waiting"}, {{"", {3, 1}}}});
  // The longest bar takes a third of 90 columns; the other is a third of that.
  const std::string text = render_text(document, {90});
  std::string ten;
  for (int i = 0; i < 10; ++i) ten += "█";
  CHECK(mentions(text, "Compute  3.00 s  75.0%  " + ten + ten + ten + "\n"));
  CHECK(mentions(text, "Waiting  1.00 s  25.0%  " + ten + "\n"));
  CHECK(mentions(text, "Total    4.00 s\n"));
}

TEST_CASE("a name stays text in every format") {
  const std::string name = "=1+1,\"<b>\"\x1b[2J\xff\xe2\x80\xae";  // NOLINT(*-bidirectional)
  Document document{.title = name, .verdict = name, .warnings = {name}};
  document.add(Table{name, {{name}}, {{name}}});
  document.add(BarChart{name, Measure::number, {{name, 1}}});
  document.add(StackedChart{name, Measure::number, {name}, {{name, {1}}, {name, {2}}}});
  document.add(XyChart{name, {name}, {name}, {{name, {{1, 1, name}}}, {name}}, {{name, 1, 1}}});
  document.add(ScheduleChart{name, {{{name, name, {{name, name, {0}, {1}}}}}}});
  document.add(ClusterChart{
      name, {{2, 8, 16}}, name, name, 0.5, {name, name, 0.5, 1}, {{name, 1, 1, {name, name, 0.5, 1, {{0, 0}}}}}});
  document.add(CodeBlock{name, name, true});

  const std::string text = render_text(document);
  CHECK(mentions(text, R"(=1+1,"<b>"\x1b[2J\xff\u202e)"));
  CHECK_FALSE(mentions(text, "\x1b"));
  const std::string html = render_html(document);
  CHECK(mentions(html, "&quot;&lt;b&gt;&quot;"));
  CHECK_FALSE(mentions(html, "\"<b>"));
  CHECK_FALSE(mentions(html, "\xff"));
  CHECK(mentions(render_csv(document), R"("'=1+1,""<b>""\x1b[2J\xff\u202e")"));
}

TEST_CASE("CSV has keys and raw values, a variant to a row") {
  CHECK(render_csv(document_of_variants(2)) == "name,step_time_s,Plan\noffer 1,0.5,tensor 8\noffer 2,1,tensor 8\n");
  CHECK_THROWS_AS(render_csv(Document{}), InputError);
}

TEST_CASE("a section goes only to its audience, and colour only where asked") {
  Document document{.verdict = "Buy"};
  document.section("Paper", Audience::html_only).blocks = {Paragraph{"a"}};
  document.section("Screen", Audience::text_only).blocks = {Paragraph{"b"}};
  CHECK(render_text(document) == "Buy\n\nScreen\n  b\n");
  CHECK(mentions(render_text(document, {100, true}), "\x1b[1mScreen\x1b[0m"));
  CHECK(mentions(render_html(document), "<h2>Paper</h2>"));
  CHECK_FALSE(mentions(render_html(document), "Screen"));
}

TEST_CASE("a chart puts its marks where the figures say") {
  Document document;
  document.add(BarChart{"", Measure::seconds, {{"a", 2, 1, 3}, {"b", 8}}});  // an axis of 0 to 8 s
  const std::string html = render_html(document);
  CHECK(mentions(html, R"(width="25.000%" height="68%" data-value="2"><title>a: 2.00 s (1.00 s to 3.00 s)</title>)"));
  CHECK(mentions(html, R"(<line x1="12.500%" x2="37.500%")"));
}

TEST_CASE("a trace counts microseconds") {
  const Timeline timeline{{{"rank \"0\"", "compute", {{"forward 1", "forward", milliseconds(1), milliseconds(3.5)}}}},
                          {{"node-leaf", {{milliseconds(2), 0.5}}}}};
  const std::string trace = render_chrome_trace({{"", &timeline}});
  CHECK(mentions(trace, R"("name":"forward 1","cat":"forward","ts":1000.000,"dur":2500.000)"));
  CHECK(mentions(trace, R"("name":"node-leaf","ts":2000.000,"args":{"load":0.5000})"));
  CHECK(mentions(trace, R"("args":{"name":"rank \"0\""})"));
}

}  // namespace
}  // namespace rackcast
