#pragma once

#include <vector>

#include "scenarios/catalog/catalog.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// Each entry with its figures and source, or a list of them by section.
Document catalog_view(const std::vector<const CatalogEntry*>& entries, bool in_full);

}  // namespace rackcast
