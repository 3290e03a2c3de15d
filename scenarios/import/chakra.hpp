#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/trace/trace.hpp"
#include "scenarios/io/file_store.hpp"

// MLCommons Chakra execution traces: a file PREFIX.RANK.et, or PREFIX.RANK.et.gz, for each rank.

namespace rackcast {

// Of all of a trace's files together. They bound the memory that reading takes.
constexpr std::size_t most_trace_nodes = 8'000'000;
constexpr Bytes largest_trace = gibibytes(1);
constexpr std::string_view written_chakra_version = "0.0.4";
// All that the file of rank 0 holds while the other ranks' files are being replaced. No reader takes it for a trace.
constexpr std::string_view unfinished_export_mark = "rackcast export was stopped here: export again\n";

// One rank, from its unpacked bytes. Throws InputError naming `file` and the offset. Only one rank of several
// `may_be_idle`, and have no nodes.
RankTrace read_chakra(std::string_view bytes, const std::string& file, std::size_t most_nodes = most_trace_nodes,
                      bool may_be_idle = false);

// Whether the bytes start as a trace does: its metadata, then a node.
bool starts_like_chakra(std::string_view bytes);

// The prefix of a rank's file; empty where `path` is not named like one.
std::string chakra_prefix(std::string_view path);

// The files of a trace, by rank. Throws InputError where there are none, or a rank is missing among them.
std::vector<std::string> chakra_files(const std::string& prefix, const FileStore& store);
Trace load_chakra(const std::string& prefix, const FileStore& store = *system_files());

// Durations become whole microseconds; what is rounded off one is added to the next.
std::string write_chakra(const RankTrace& trace, int rank);
void write_chakra(const TraceStream::Rank& trace, int rank, const TextSink& sink);
// {"NAME": [ranks], ...}. Here and above, the names of groups are decimal numbers.
std::string write_chakra_groups(const TraceGroups& groups);

// Writes the ranks' files, and PREFIX.groups.json as ASTRA-sim reads it. Returns their size. An older trace of that
// prefix stays whole until every file is written, and then goes altogether. Stopped in between, this leaves one that is
// refused.
Bytes save_chakra(const TraceStream& trace, const std::string& prefix, FileStore& store = *system_files());
Bytes save_chakra(const Trace& trace, const std::string& prefix, FileStore& store = *system_files());

}  // namespace rackcast
