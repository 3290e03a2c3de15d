#pragma once

#include "scenarios/io/file_store.hpp"

namespace rackcast {

// For reading only. It keeps what it has read, so that a pipe can be read twice.
SharedFiles files_read_once(SharedFiles files);

}  // namespace rackcast
