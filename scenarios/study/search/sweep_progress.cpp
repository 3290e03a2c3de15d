#include "scenarios/study/search/sweep_progress.hpp"

#include <algorithm>

#include "scenarios/study/search/sweep_file.hpp"

namespace rackcast {
namespace {

// Null where another sweep has the file.
std::shared_ptr<SweepRows> rows_in_progress_file(const SweepProgress& progress) {
  std::unique_ptr<WorkFile> file = progress.files->open_work_file(progress.path);
  return file ? std::make_shared<SweepRows>(progress.files, std::move(file)) : nullptr;
}

std::shared_ptr<SweepRows> rows_without_progress(SweepProgress& progress) {
  progress.was_in_use = !progress.path.empty();
  progress.path.clear();
  return std::make_shared<SweepRows>(progress.files);
}

void read_progress(const WorkFile& file, const std::string& path, SweepReader& reader) {
  const Fault foreign{path, "", "", "it does not hold a sweep's progress, and writing there would destroy it",
                      "give --progress-file a file of its own, or delete this one"};
  try {
    std::string piece;
    for (std::uint64_t offset = 0, size = file.size(); offset < size; offset += piece.size()) {
      piece.resize(std::min<std::uint64_t>(usual_piece_bytes, size - offset));
      file.read(offset, piece);
      reader.read(piece);
    }
    reader.finish();
  } catch (const InputError&) {
    if (reader.laid_out_anew()) throw InputError(foreign);
    throw;
  }
  if (reader.other() != nullptr) throw InputError(foreign);
}

}  // namespace

std::shared_ptr<SweepRows> resume_sweep(Sweep& sweep) {
  SweepProgress& progress = sweep.progress;
  std::shared_ptr<SweepRows> rows = progress.path.empty() ? nullptr : rows_in_progress_file(progress);
  if (!rows) return rows_without_progress(progress);

  const auto is_this_sweep = [&](const std::optional<SweepHead>& head) {
    return head && head->fingerprint == sweep.fingerprint && head->points == sweep.points;
  };
  std::vector<SweepRow> to_rewrite;
  SweepReader reader(progress.path, [&](const SweepRow& row, std::optional<std::uint64_t> offset) {
    if (!is_this_sweep(reader.head()) || !sweep.shard.has(row.index) || rows->holds(row.index)) return;
    offset ? rows->adopt(row, *offset) : to_rewrite.push_back(row);
  });
  const bool is_new = rows->file()->size() == 0;
  read_progress(*rows->file(), progress.path, reader);

  if (is_this_sweep(reader.head()) && !reader.laid_out_anew()) {
    rows->go_on_from(reader.rows_end(), reader.has_rows(), "");
    progress.was_damaged = reader.is_cut() || reader.damaged_line() > 0;
  } else {
    if (!is_new) {
      // A new file, since an earlier sweep may still be reading its rows from the old one.
      progress.files->remove(progress.path);
      rows.reset();
      rows = rows_in_progress_file(progress);
      if (!rows) return rows_without_progress(progress);
    }
    progress.was_damaged = !is_new && !reader.head();
    rows->go_on_from(0, false, sweep_head_text(sweep));
    for (const SweepRow& row : to_rewrite) {
      if (!rows->holds(row.index)) rows->add(row);
    }
  }
  progress.resumed = rows->size();
  return rows;
}

void discard_progress(const Sweep& sweep) {
  if (sweep.complete && !sweep.progress.path.empty()) sweep.progress.files->remove(sweep.progress.path);
}

}  // namespace rackcast
