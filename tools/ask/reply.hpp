#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "library/commands/job_arrays.hpp"
#include "library/commands/measuring.hpp"
#include "library/commands/reference.hpp"
#include "library/commands/studies.hpp"
#include "tools/report/document.hpp"
#include "tools/report/views/study_views.hpp"

namespace rackcast {

// What a command found. Each form of it is made only when it is asked for.
struct Reply {
  std::variant<Result, Comparison, PlanRanking, Sweep, Design, command::Parts, command::Export, Inspection,
               command::Calibrated, Validation, command::CatalogListing, std::vector<command::ExampleLine>, StudyShard>
      found;
  std::string subject{};          // a comparison's title, or the path of a calibration's profile
  std::string variants_remark{};  // where a file's base scenario was taken, and it has variants too

  // What --json prints.
  std::string json() const;
  // For render_text or render_html.
  Document document(Detail detail) const;
  // What --csv prints. Throws InputError where the answer has no table.
  std::string csv() const;
  // Whether that takes more than rendering the document's table.
  bool has_own_csv() const;
  // What --timeline writes. Throws InputError where no timeline was recorded.
  std::string trace() const;

  // False for a sweep, a design or a shard that was cancelled.
  bool complete() const;
  // That of `run`, those of `compare`, or the winner of `plan` or `design`. The other commands have none.
  std::span<const Result> results() const;

  // Simulates the leading result once more, unless it has a timeline, so that the report can draw its schedule. No
  // figure changes. `ask` does this itself where the context records timelines.
  void add_timeline(command::Context context);
};

}  // namespace rackcast
