#pragma once

#include <functional>
#include <optional>
#include <string>

#include "scenarios/study/search/sweep.hpp"

// A sweep as a file: what --json prints, what a shard leaves, and what a stopped sweep resumes from.

namespace rackcast {

constexpr Bytes largest_sweep_file = gibibytes(2);

// What comes before the first point, and after the last.
std::string sweep_head_text(const SweepHead& head);
constexpr std::string_view sweep_tail_text = "\n  ]\n}\n";

// Reads such a file line by line, so that it need not be held, and so that a fault costs only the lines that it is in.
// One that another tool has laid out anew is read whole, at the end.
class SweepReader {
 public:
  // Each row comes after the head, and fits it. `offset` is that of its JSON, unless the file was laid out anew.
  using TakeRow = std::function<void(const SweepRow& row, std::optional<std::uint64_t> offset)>;

  SweepReader(std::string file, TakeRow take_row) : file_(std::move(file)), take_row_(std::move(take_row)) {}

  // These two throw InputError where the file is from a later release, or is neither such a file nor JSON.
  void read(std::string_view piece);
  void finish();

  // None where the file is cut before its head ends, or holds something else.
  const std::optional<SweepHead>& head() const { return head_; }
  // Null unless it holds some other JSON.
  const Json* other() const { return other_.get(); }
  bool is_cut() const { return !laid_out_anew_ && tail_lines_ < 2; }
  // The first that should hold a point and does not; 0 where there is none.
  std::size_t damaged_line() const { return damaged_line_; }
  bool laid_out_anew() const { return laid_out_anew_; }
  // Where the last whole row ends, or else the head.
  std::uint64_t rows_end() const { return rows_end_; }
  bool has_rows() const { return has_rows_; }

 private:
  void read_line(bool ended);
  void read_head_line(bool ended);
  void read_row(std::string_view line);
  void read_whole();

  std::string file_;
  TakeRow take_row_;
  std::string line_, text_;  // the second holds the head so far, or all of a file that is laid out anew
  std::uint64_t line_offset_ = 0, rows_end_ = 0;
  std::size_t line_number_ = 0, damaged_line_ = 0;
  int tail_lines_ = 0;
  bool laid_out_anew_ = false, has_rows_ = false;
  std::optional<SweepHead> head_;
  std::shared_ptr<const Json> other_;
};

}  // namespace rackcast
