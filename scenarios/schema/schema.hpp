#pragma once

#include <string>

namespace rackcast {

// A JSON Schema (draft 7) of a scenario file, for editors.
std::string scenario_schema();

// Every key with its type, default and meaning, in Markdown: docs/scenario-reference.md.
std::string scenario_reference();

}  // namespace rackcast
