#pragma once

#include <map>
#include <string>

#include "scenarios/io/file_store.hpp"

namespace rackcast::python {

// The machine's files, but for those of `given`, which are read and written in memory. Thus a dict can stand wherever
// a command takes a file.
SharedFiles given_files(const std::map<std::string, std::string>& given);

}  // namespace rackcast::python
