#pragma once

#include <string>
#include <string_view>

#include "scenarios/io/encoding.hpp"
#include "scenarios/io/file_store.hpp"
#include "sim/quantity.hpp"

// The machine's own files, for the program's output and for `system_files`. Readers take a FileStore instead.

namespace rackcast {

// A file's bytes ("-" is standard input), unpacked if gzipped. Throws InputError if unreadable or above `limit`.
std::string read_bytes(const std::string& path, Bytes limit);
void read_pieces(const std::string& path, Bytes limit, const TextSink& sink);

std::string read_text(const std::string& path, Bytes limit);

// Writes the whole file or leaves what was there untouched. Throws as FileStore::write does.
void write_atomically(const std::string& path, std::string_view content);

bool path_exists(const std::string& path);
bool is_plain_file(const std::string& path);
// Whether the paths lead to one place. Neither needs to exist yet.
bool same_place(const std::string& a, const std::string& b);
// Whether both exist, as one plain file, perhaps under two hard links.
bool same_plain_file(const std::string& a, const std::string& b);
// Without links. Empty where there is no such file.
std::string real_path(const std::string& path);
// Why no file can be made in `folder`; empty where one can.
std::string why_unwritable(const std::string& folder);
// With its parents. Does nothing where it cannot.
void make_folder(const std::string& folder);

}  // namespace rackcast
