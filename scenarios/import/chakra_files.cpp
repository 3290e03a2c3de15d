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

}  // namespace

std::string chakra_prefix(std::string_view path) {
  const std::optional<RankFileName> name = split_rank_file(path);
  return name ? std::string(name->prefix) : "";
}

std::vector<std::string> chakra_files(const std::string& prefix, const FileStore& store) {
  const std::string folder = prefix.substr(0, prefix.rfind('/') + 1);
  std::map<std::int64_t, std::string> found;
  for (const std::string& entry : store.names_in(folder)) {
    const std::string path = folder + entry;
    const std::optional<RankFileName> name = split_rank_file(path);
    // A plain file wins over its packed twin.
    if (name && name->prefix == prefix && (!found.contains(name->rank) || path < found[name->rank])) {
      found[name->rank] = path;
    }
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
    if (trace.size() > 1 || rank.world_size == 0 || files.size() == 1) continue;
    if (rank.world_size > std::ssize(files)) {
      refuse_missing_rank(prefix, files.size(), fmt::format(", though the trace is of {} ranks", rank.world_size));
    }
    // Further files are left from an earlier, larger trace.
    files.resize(rank.world_size);
  }
  return trace;
}

Bytes save_chakra(const Trace& trace, const std::string& prefix, FileStore& store) {
  std::vector<std::string> written;
  Bytes size;
  const auto save = [&](const std::string& path, const std::string& content) {
    store.write(path, content);
    written.push_back(path);
    size += Bytes{static_cast<double>(content.size())};
  };
  try {
    for (int rank = 0; rank < std::ssize(trace); ++rank) save(rank_file(prefix, rank), write_chakra(trace[rank], rank));
    save(prefix + ".groups.json", write_chakra_groups(trace));
  } catch (const InputError&) {
    for (const std::string& path : written) store.remove(path);
    throw;
  }
  return size;
}

}  // namespace rackcast
