#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/findings.hpp"
#include "scenarios/study/search/shard.hpp"

// A design or a replay ends in one step that needs all of its work. So its shards keep what they find, with the
// question itself, and merging asks that question again with their findings at hand.

namespace rackcast {

constexpr int study_shard_version = 1;

// All that it takes to ask again, but for the further files that the scenarios name.
struct ShardedQuestion {
  struct File {
    std::string path, text;
  };
  std::string command;  // "design", "run" or "compare"
  std::vector<File> files;
  std::vector<std::string> sets;
  std::optional<std::uint64_t> seed;
  std::string profile, variant, network;
  bool every_rank = false;
};

struct StudyShard {
  ShardedQuestion question;
  Shard shard;
  std::string fingerprint;  // of the question and the program's parameters
  std::size_t pieces = 0;   // over all shards
  std::size_t done = 0;     // of this one's
  std::shared_ptr<Findings> findings = std::make_shared<Findings>();

  bool complete() const { return done == shard.share_of(pieces); }
};

std::string study_shard_text(const StudyShard& shard);

bool is_study_shard(const Json& document);
// Throws InputError where it is damaged, or from a later release.
StudyShard read_study_shard(const Json& document, const std::string& file);

}  // namespace rackcast
