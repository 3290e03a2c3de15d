#include "library/python/binding/kept_reply.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "sim/error.hpp"
#include "tools/report/render.hpp"

namespace rackcast::python {
namespace {

// The cells of --csv, as numbers, truth values and text.
nlohmann::json typed_cell(const Cell& cell) {
  if (cell.value) {
    const double value = *cell.value;
    const bool whole = value == std::trunc(value) && std::abs(value) < 0x1p53;
    return whole ? nlohmann::json(static_cast<std::int64_t>(value)) : nlohmann::json(value);
  }
  if (cell.text == "true" || cell.text == "false") return cell.text == "true";
  return cell.text.empty() ? nlohmann::json() : nlohmann::json(cell.text);
}

// A list of rows, of which the first holds the columns' names.
std::string table_json(const Table& table) {
  nlohmann::json names = nlohmann::json::array();
  for (const Column& column : table.columns) names.push_back(column.key.empty() ? column.heading : column.key);
  nlohmann::json rows = nlohmann::json::array();
  rows.push_back(std::move(names));
  for (const std::vector<Cell>& cells : table.rows) {
    nlohmann::json& row = rows.emplace_back(nlohmann::json::array());
    for (const Cell& cell : cells) row.push_back(typed_cell(cell));
  }
  return rows.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string KeptReply::fill(const Question& question, const command::Context& context) {
  const std::scoped_lock lock(guard_);
  reply_ = ask(question, context);
  // A profile that stays in memory is no file to tell the reader of.
  if (!question.output.empty() && !path_exists(question.output)) reply_->subject.clear();
  return reply_->json();
}

std::string KeptReply::merged_command() {
  const std::scoped_lock lock(guard_);
  const auto& found = reply_.value().found;
  if (std::holds_alternative<Sweep>(found)) return "sweep";
  if (std::holds_alternative<Design>(found)) return "design";
  return std::holds_alternative<Result>(found) ? "run" : "compare";
}

std::string KeptReply::render(const std::string& form, const command::Context& context) {
  const std::scoped_lock lock(guard_);
  ensure(reply_.has_value(), "a reply is rendered before it is made");
  if (form == "html" || form == "timeline") reply_->add_timeline(context);
  if (form == "timeline") return reply_->trace();
  if (form == "html" || form == "html-at-once") return render_html(reply_->document(Detail::html));
  if (form == "csv") return reply_->csv();
  const Document document = reply_->document(Detail::text);
  if (form == "text") return render_text(document);
  if (form == "table") return table_json(main_table(document));
  ensure(form == "headline", "a reply has no such form");
  return document.title + (document.title.empty() || document.verdict.empty() ? "" : ". ") + document.verdict;
}

}  // namespace rackcast::python
