#pragma once

#include <memory>
#include <string>

#include "scenarios/io/file_store.hpp"

namespace rackcast {

// As FileStore::open_work_file, among the machine's own files. Errors call it `shown`.
std::unique_ptr<WorkFile> disk_work_file(const std::string& path, const std::string& shown);
// In $TMPDIR, or /tmp.
std::unique_ptr<WorkFile> disk_scratch();
// `keep`, unless empty, gets the whole content on release.
std::unique_ptr<WorkFile> memory_work_file(std::string content, TextSink keep);

}  // namespace rackcast
