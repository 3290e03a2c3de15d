#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "scenarios/io/file_store.hpp"

namespace rackcast {

// A draft of one of the machine's own files, which errors call `shown`. A device, a pipe or a standard stream cannot be
// replaced, so it gets each piece at once.
std::unique_ptr<OutputDraft> disk_draft(const std::string& path, const std::string& shown);

void write_whole(OutputDraft& draft, std::string_view content);

// For the handler of a signal that ends the program. A draft has no name where its file system allows that, and goes by
// itself; this removes the others, and keeps any more from being made.
void remove_named_drafts() noexcept;

}  // namespace rackcast
