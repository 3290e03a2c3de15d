#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/verdict/ranking.hpp"

namespace rackcast {

// A point is kept as its result's JSON, so that one read back from a shard or a progress file is the same in every way.
struct SweepRow {
  std::size_t index = 0;  // among all the points: by variant, then by each key in turn, the last changing fastest
  std::string variant;    // empty where the file has none
  std::vector<Setting> settings;
  std::string error;  // why the point is invalid; then it has no figures
  std::string plan;
  Standing standing = Standing::as_asked;
  std::vector<SweepFigure> figures;  // the headline ones
  std::vector<std::string> warnings;
  std::string json;
};

// The row that a point's JSON holds. `text` is that JSON, on one line.
SweepRow sweep_row(const Json& point, std::string text);

// A sweep's rows, a line each in a file, so that memory holds only where each one lies. They may be added in any
// order, and once the list is closed they are read in order of their index, from any thread.
class SweepRows {
 public:
  // In scratch space, which is opened only if they outgrow a few megabytes.
  explicit SweepRows(SharedFiles files = no_files());
  // In a file that outlasts them.
  SweepRows(SharedFiles files, std::unique_ptr<WorkFile> file);

  // For a row that the file already holds, at `offset`.
  void adopt(const SweepRow& row, std::uint64_t offset);
  // Drops all of the file beyond `kept` bytes, which hold some rows or none, and goes on with `text`.
  void go_on_from(std::uint64_t kept, bool after_rows, std::string text);
  // Rows reach the file within seconds. Throws std::system_error where it takes no more.
  void add(const SweepRow& row);
  // Ends a file of the user's with `text`, and leaves it to others. The rows can be read even where that throws.
  void close(std::string_view text);

  bool holds(std::size_t index) const { return index < held_.size() && held_[index]; }
  std::size_t size() const { return places_.size(); }
  SweepRow at(std::size_t place) const;
  std::string json_at(std::size_t place) const;

  bool any_valid() const { return any_valid_; }
  bool has_variants() const { return has_variants_; }
  // In the order in which the rows first have them.
  std::vector<std::string> figure_keys() const;

  const WorkFile* file() const { return file_.get(); }

 private:
  struct Place {
    std::uint64_t offset = 0;
    std::uint32_t bytes = 0, index = 0;
  };
  void flush();

  SharedFiles files_;
  std::unique_ptr<WorkFile> file_;
  bool is_scratch_ = true;
  std::uint64_t flushed_ = 0;
  std::string unflushed_;
  std::chrono::steady_clock::time_point flushed_at_ = std::chrono::steady_clock::now();
  bool after_rows_ = false;

  std::vector<Place> places_;
  std::vector<bool> held_;                                                 // by index
  std::map<std::string, std::pair<std::size_t, std::size_t>> first_uses_;  // of each figure: the index, and its place
  bool any_valid_ = false, has_variants_ = false;
};

}  // namespace rackcast
