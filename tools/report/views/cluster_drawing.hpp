#pragma once

#include <string>

#include "scenarios/study/compare.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// The result's racks, switches and cables as they are wired, with each tier's load.
ClusterChart cluster_chart(const Result& result, std::string title);

// That chart under a sentence on what binds; of a comparison, a section for each variant.
Document cluster_drawing(const Result& result);
Document cluster_drawings(const Comparison& comparison);

}  // namespace rackcast
