#pragma once

#include "models/trace/trace.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// Sets the document's verdict too.
void add_trace_summary(Document& document, const TraceSummary& summary);

}  // namespace rackcast
