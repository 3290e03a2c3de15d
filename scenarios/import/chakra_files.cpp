#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "scenarios/import/chakra.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

struct RankFileName {
  std::string_view prefix;
  std::int64_t rank = 0;
};

std::optional<RankFileName> split_rank_file(std::string_view path) {
  if (path.ends_with(".gz")) path.remove_suffix(3);
  if (!path.ends_with(".et")) return std::nullopt;
  path.remove_suffix(3);
  const std::size_t dot = path.rfind('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const std::optional<std::int64_t> rank = scan::integer(path.substr(dot + 1));
  if (!rank || *rank < 0) return std::nullopt;
  return RankFileName{path.substr(0, dot), *rank};
}

std::string rank_file(const std::string& prefix, std::size_t rank) { return fmt::format("{}.{}.et", prefix, rank); }

[[noreturn]] void refuse_missing_rank(const std::string& prefix, std::size_t rank, const std::string& evidence) {
  throw InputError({rank_file(prefix, rank),
                    {},
                    {},
                    "there is no such file" + evidence,
                    "give the prefix of a trace with a file for every rank, from 0"});
}

struct RankFile {
  std::int64_t rank = 0;
  std::string path;
};

// Plain and packed, in no order.
std::vector<RankFile> rank_files_of(const std::string& prefix, const FileStore& store) {
  const std::string folder = prefix.substr(0, prefix.rfind('/') + 1);
  std::vector<RankFile> files;
  for (const std::string& entry : store.names_in(folder)) {
    const std::string path = folder + entry;
    const std::optional<RankFileName> name = split_rank_file(path);
    if (name && name->prefix == prefix) files.push_back({name->rank, path});
  }
  return files;
}

void require_one_job(const RankTrace& first, const RankTrace& other) {
  if (first.world_size == 0 || other.world_size == 0 || first.world_size == other.world_size) return;
  throw InputError({other.file,
                    {},
                    {},
                    fmt::format("it is from a trace of {} ranks, and {} from one of {}", other.world_size, first.file,
                                first.world_size),
                    "export or copy the whole trace again"});
}

// Every reader needs rank 0, so the trace is of no use from when that is marked until it is replaced, last of all.
void put_trace_in_place(const std::vector<std::unique_ptr<OutputDraft>>& drafts, std::int64_t ranks,
                        const std::string& prefix, FileStore& store) {
  const std::vector<RankFile> older = rank_files_of(prefix, store);
  if (!older.empty()) store.write(rank_file(prefix, 0), unfinished_export_mark);
  for (std::size_t index = 1; index < drafts.size(); ++index) drafts[index]->publish();
  for (const RankFile& file : older) {
    if (file.rank >= ranks || file.path != rank_file(prefix, file.rank)) store.remove(file.path);
  }
  drafts.front()->publish();
}

}  // namespace

std::string chakra_prefix(std::string_view path) {
  const std::optional<RankFileName> name = split_rank_file(path);
  return name ? std::string(name->prefix) : "";
}

std::vector<std::string> chakra_files(const std::string& prefix, const FileStore& store) {
  std::map<std::int64_t, std::string> found;
  for (const auto& [rank, path] : rank_files_of(prefix, store)) {
    // A plain file wins over its packed twin.
    if (!found.contains(rank) || path < found[rank]) found[rank] = path;
  }
  if (found.empty()) refuse_missing_rank(prefix, 0, "");
  std::vector<std::string> files;
  for (const auto& [rank, path] : found) {
    if (rank != std::ssize(files)) {
      refuse_missing_rank(prefix, files.size(), fmt::format(", though rank {} has one", rank));
    }
    files.push_back(path);
  }
  return files;
}

Trace load_chakra(const std::string& prefix, const FileStore& store) {
  std::vector<std::string> files = chakra_files(prefix, store);
  Trace trace;
  std::size_t nodes_left = most_trace_nodes;
  Bytes bytes_left = largest_trace;
  while (trace.size() < files.size()) {
    const std::string& file = files[trace.size()];
    const std::string bytes = store.read_bytes(file, bytes_left);
    const RankTrace& rank = trace.emplace_back(read_chakra(bytes, file, nodes_left, files.size() > 1));
    bytes_left -= Bytes{static_cast<double>(bytes.size())};
    nodes_left -= rank.nodes.size();
    require_one_job(trace.front(), rank);
    if (trace.size() > 1 || rank.world_size == 0 || files.size() == 1) continue;
    if (rank.world_size > std::ssize(files)) {
      refuse_missing_rank(prefix, files.size(), fmt::format(", though the trace is of {} ranks", rank.world_size));
    }
    // Further files are left from an earlier, larger trace.
    files.resize(rank.world_size);
  }
  return trace;
}

Bytes save_chakra(const TraceStream& trace, const std::string& prefix, FileStore& store) {
  std::vector<std::unique_ptr<OutputDraft>> drafts;
  TraceGroups groups;
  Bytes size;
  const auto append = [&](std::string_view piece) {
    drafts.back()->append(piece);
    size += Bytes{static_cast<double>(piece.size())};
  };
  for (int rank = 0; rank < trace.ranks; ++rank) {
    const TraceStream::Rank own = trace.rank(rank);
    groups.insert(own.head.groups.begin(), own.head.groups.end());
    drafts.push_back(store.draft(rank_file(prefix, rank)));
    write_chakra(own, rank, append);
    drafts.back()->finish();
  }
  drafts.push_back(store.draft(prefix + ".groups.json"));
  append(write_chakra_groups(groups));
  drafts.back()->finish();
  put_trace_in_place(drafts, trace.ranks, prefix, store);
  return size;
}

Bytes save_chakra(const Trace& trace, const std::string& prefix, FileStore& store) {
  const auto rank = [&](int index) { return stream_of(trace[index]); };
  return save_chakra(TraceStream{static_cast<int>(trace.size()), rank}, prefix, store);
}

}  // namespace rackcast
