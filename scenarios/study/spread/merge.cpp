#include "scenarios/study/spread/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/io/file_faults.hpp"
#include "scenarios/io/paths.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/study/search/sweep_file.hpp"

namespace rackcast {
namespace {

std::string shard_list(const std::vector<std::string>& shards) {
  constexpr std::size_t most_named = 50;
  if (shards.size() <= most_named) return join_words(shards);
  std::vector<std::string> named(shards.begin(), shards.begin() + most_named);
  named.push_back(fmt::format("{} more", shards.size() - most_named));
  return join_words(named);
}

std::vector<std::string> shard_files_among(const std::vector<std::string>& paths, const FileStore& files) {
  std::vector<std::string> found;
  for (const std::string& path : paths) {
    if (path == "-" || !files.is_folder(path)) {
      found.push_back(path);
      continue;
    }
    std::vector<std::string> names = files.names_in(path);
    std::erase_if(names,
                  [](const std::string& name) { return !name.ends_with(".json") && !name.ends_with(".json.gz"); });
    if (names.empty()) refuse_path(path, "the folder holds no .json file", "wait for the shards, or name their folder");
    std::ranges::sort(names);
    for (const std::string& name : names) found.push_back(join_path(path, name));
  }
  if (found.empty()) refuse("", "", "there are no shards to merge", "name the files that the shards wrote");
  return found;
}

// What every kind of shard says of itself.
struct ShardClaim {
  std::string command, fingerprint;
  Shard shard;
  std::size_t pieces = 0, done = 0;
};

// Sees to it that each shard of one study comes once, and finished.
class ShardRoll {
 public:
  void enter(const ShardClaim& claim, const std::string& path) {
    if (sources_.empty()) {
      first_ = claim;
      first_path_ = path;
      sources_.resize(static_cast<std::size_t>(claim.shard.count));
    }
    const std::string shard = "shard " + claim.shard.text();
    if (claim.command != first_.command || claim.fingerprint != first_.fingerprint ||
        claim.shard.count != first_.shard.count || claim.pieces != first_.pieces) {
      refuse_path(path, fmt::format("{} is not of the same {} as {}", shard, study(), first_path_),
                  "run every shard with the same file, flags and number of shards, and remove any that are left from "
                  "an earlier run");
    }
    std::string& source = sources_[static_cast<std::size_t>(claim.shard.index - 1)];
    if (!source.empty()) refuse_path(path, fmt::format("{} is in {} too", shard, source), "name it once");
    source = path;
    if (const std::size_t expected = claim.shard.share_of(claim.pieces); claim.done != expected) {
      refuse_path(path, fmt::format("{} is unfinished, with {} of {} {}", shard, claim.done, expected, pieces()),
                  "run it again");
    }
  }

  void require_all() const {
    std::vector<std::string> missing;
    for (std::size_t index = 0; index < sources_.size(); ++index) {
      if (sources_[index].empty()) missing.push_back(fmt::format("{}/{}", index + 1, sources_.size()));
    }
    if (missing.empty()) return;
    refuse("", "",
           fmt::format(fmt::runtime(missing.size() == 1 ? "shard {} is missing" : "shards {} are missing"),
                       shard_list(missing)),
           fmt::format("run the {} with --shard {} --json, and merge again", study(), missing.front()));
  }

 private:
  bool is_replay() const { return first_.command == "run" || first_.command == "compare"; }
  std::string study() const { return is_replay() ? "replay" : first_.command; }
  const char* pieces() const {
    if (is_replay()) return "kinds of job timed";
    return first_.command == "sweep" ? "points" : "clusters";
  }

  ShardClaim first_;
  std::string first_path_;
  std::vector<std::string> sources_;  // by shard
};

class ShardMerger {
 public:
  explicit ShardMerger(SharedFiles files) : files_(std::move(files)), rows_(std::make_shared<SweepRows>(files_)) {}

  void add(const std::string& path) {
    std::size_t points = 0;
    bool has_strays = false;
    SweepReader reader(path, [&](const SweepRow& row, std::optional<std::uint64_t> /*offset*/) {
      const bool belongs = reader.head()->shard.has(row.index);
      points += belongs ? 1 : 0;
      has_strays = has_strays || !belongs || rows_->holds(row.index);
      if (!has_strays) rows_->add(row);
    });
    files_->read_pieces(path, largest_sweep_file, [&](std::string_view piece) { reader.read(piece); });
    reader.finish();
    if (reader.other() != nullptr) return add_findings(*reader.other(), path);

    const char* remedy = "copy it again, or run that shard again";
    if (!reader.head()) refuse_path(path, "it is empty, or cut short at its start", remedy);
    if (reader.is_cut()) refuse_path(path, fmt::format("it is cut short after {} whole points", points), remedy);
    if (reader.damaged_line() > 0) {
      refuse_path(path, fmt::format("line {} is damaged, and holds no point of this sweep", reader.damaged_line()),
                  remedy);
    }
    const SweepHead& head = reader.head().value();
    roll_.enter({"sweep", head.fingerprint + join_words(head.keys), head.shard, head.points, points}, path);
    if (has_strays) refuse_path(path, "its results are not those of the shard that it describes", remedy);
    if (!head_) head_ = head;
  }

  MergedShards finish() {
    roll_.require_all();
    if (study_) return std::move(*study_);
    rows_->close("");
    Sweep whole{head_.value(), rows_};
    whole.shard = {};
    whole.complete = true;
    return whole;
  }

 private:
  void add_findings(const Json& document, const std::string& path) {
    if (!is_study_shard(document)) {
      refuse_path(path, "it is not a shard",
                  "give a file that `sweep --json` wrote, or that design, run or compare wrote with --shard");
    }
    const StudyShard part = read_study_shard(document, path);
    roll_.enter({part.question.command, part.fingerprint, part.shard, part.pieces, part.done}, path);
    if (!study_) study_ = {part.question, {}, part.fingerprint, part.pieces, part.pieces};
    for (const auto& [key, finding] : document.at("findings").get_ref<const Json::object_t&>()) {
      study_->findings->keep(key, finding);
    }
  }

  SharedFiles files_;
  ShardRoll roll_;
  std::shared_ptr<SweepRows> rows_;
  std::optional<SweepHead> head_;
  std::optional<StudyShard> study_;
};

}  // namespace

MergedShards merge_shards(const std::vector<std::string>& paths, const SharedFiles& files) {
  ShardMerger merger(files);
  for (const std::string& path : shard_files_among(paths, *files)) merger.add(path);
  return merger.finish();
}

}  // namespace rackcast
