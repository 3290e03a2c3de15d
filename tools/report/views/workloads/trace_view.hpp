#pragma once

#include <string>

#include "models/trace/trace.hpp"
#include "scenarios/study/export.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// Sets the document's verdict too.
void add_trace_summary(Document& document, const TraceSummary& summary);

Document export_view(const std::string& name, const std::string& prefix, const ExportedTrace& exported);

}  // namespace rackcast
