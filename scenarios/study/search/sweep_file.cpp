#include "scenarios/study/search/sweep_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "scenarios/io/encoding.hpp"
#include "scenarios/io/file_faults.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/study/result_json.hpp"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 5> head_line_starts{"{", R"(  "version": )", R"(  "name": )",
                                                           R"(  "sweep": {"keys")", R"(  "results": [)"};

// None where the document is not a sweep's.
std::optional<SweepHead> sweep_head_in(const Json& document, const std::string& file) {
  try {
    const Json& about = document.at("sweep");
    if (!document.contains("results")) return std::nullopt;
    if (document.at("version").get<int>() > result_version) {
      refuse_path(file, "a later Rackcast wrote it", "upgrade Rackcast");
    }
    SweepHead head{document.at("name").get<std::string>(),     about.at("keys").get<std::vector<std::string>>(),
                   about.at("points").get<std::size_t>(),      parse_shard(about.at("shard").get<std::string>()),
                   about.at("fingerprint").get<std::string>(), about.at("complete").get<bool>()};
    return head.points > most_sweep_points ? std::nullopt : std::optional(std::move(head));
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const InputError& error) {
    throw error.in_file(file);
  }
}

std::optional<SweepRow> sweep_row_in(const Json& point, std::string text) {
  try {
    return sweep_row(point, std::move(text));
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

bool fits_sweep(const std::optional<SweepRow>& row, const SweepHead& head) {
  return row && row->index < head.points && row->settings.size() == head.keys.size();
}

}  // namespace

std::string sweep_head_text(const SweepHead& head) {
  Json about;
  about["keys"] = head.keys;
  about["points"] = head.points;
  about["shard"] = head.shard.text();
  about["fingerprint"] = head.fingerprint;
  about["complete"] = head.complete;
  return fmt::format("{{\n  \"version\": {},\n  \"name\": {},\n  \"sweep\": {},\n  \"results\": [", result_version,
                     json_text(head.name, -1), json_text(about, -1));
}

void write_sweep_json(const Sweep& sweep, const TextSink& sink) {
  std::string text = sweep_head_text(sweep);
  for (std::size_t place = 0; place < sweep.rows->size(); ++place) {
    text += place == 0 ? "\n    " : ",\n    ";
    text += sweep.rows->json_at(place);
    if (text.size() < usual_piece_bytes) continue;
    sink(text);
    text.clear();
  }
  sink(text.append(sweep_tail_text));
}

std::string sweep_json_text(const Sweep& sweep) {
  std::string text;
  write_sweep_json(sweep, [&](std::string_view piece) { text += piece; });
  return text;
}

void SweepReader::read(std::string_view piece) {
  while (!piece.empty() && !laid_out_anew_) {
    const bool ended = scan::contains(piece, "\n");
    line_ += scan::take_until(piece, '\n');
    if (ended) read_line(true);
  }
  text_ += piece;
  if (static_cast<double>(line_.size() + text_.size()) > largest_sweep_file.value) {
    refuse_size(file_, largest_sweep_file, "");
  }
}

void SweepReader::finish() {
  if (!line_.empty()) read_line(false);
  if (laid_out_anew_) read_whole();
}

void SweepReader::read_line(bool ended) {
  ++line_number_;
  const std::string_view line = scan::trim(line_);
  if (!head_) {
    read_head_line(ended);
  } else if (line == (tail_lines_ == 0 ? "]" : "}")) {
    ++tail_lines_;
  } else if (!line.empty()) {
    read_row(line);
  }
  line_offset_ += line_.size() + 1;
  line_.clear();
}

void SweepReader::read_head_line(bool ended) {
  const std::string_view start = head_line_starts.at(line_number_ - 1);
  const bool is_last = line_number_ == head_line_starts.size();
  const bool as_written = is_last || line_number_ == 1 ? line_ == start : line_.starts_with(start);
  text_ += line_ + (ended ? "\n" : "");
  if (!as_written) {
    // A machine that stops may leave zeros for what it had not yet written.
    laid_out_anew_ = ended || !start.starts_with(line_.substr(0, line_.find('\0')));
    return;
  }
  if (!is_last) return;
  head_ = sweep_head_in(parse_json(text_ + "]}", file_), file_);
  laid_out_anew_ = !head_;
  rows_end_ = line_offset_ + line_.size();
}

void SweepReader::read_row(std::string_view line) {
  if (line.ends_with(',')) line.remove_suffix(1);
  std::optional<SweepRow> row;
  try {
    // Strictly, as the rows will be read back; and by the reader that limits how deep they nest.
    if (Json::accept(line)) row = sweep_row_in(parse_json(line, file_), std::string(line));
  } catch (const InputError&) {
    row.reset();
  }
  if (tail_lines_ > 0 || !fits_sweep(row, *head_)) {
    if (damaged_line_ == 0) damaged_line_ = line_number_;
    return;
  }
  const std::uint64_t offset = line_offset_ + static_cast<std::uint64_t>(line.data() - line_.data());
  rows_end_ = offset + line.size();
  has_rows_ = true;
  take_row_(*row, offset);
}

void SweepReader::read_whole() {
  std::vector<std::optional<SweepRow>> rows;
  Json rest = stream_json_list(decode_text(text_, file_), file_, "results",
                               [&](const Json& point) { rows.push_back(sweep_row_in(point, json_text(point, -1))); });
  head_ = sweep_head_in(rest, file_);
  if (!head_) {
    other_ = std::make_shared<const Json>(std::move(rest));
    return;
  }
  for (const std::optional<SweepRow>& row : rows) {
    if (!fits_sweep(row, *head_)) {
      refuse_path(file_, "its results are not those of the sweep that it describes", "run that sweep again");
    }
    take_row_(*row, std::nullopt);
  }
}

}  // namespace rackcast
