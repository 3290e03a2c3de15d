#pragma once

#include "scenarios/io/file_store.hpp"

namespace rackcast::serve {

// The files of one request: those that it writes, which stay in memory, and beneath them those of `folder`. Each of the
// folder's is read once, so that it holds still for the whole request.
SharedFiles request_files(SharedFiles folder);

}  // namespace rackcast::serve
