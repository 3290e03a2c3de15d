#include "scenarios/study/spread/study_shard.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/io/file_faults.hpp"
#include "scenarios/study/result_json.hpp"

namespace rackcast {
namespace {

Json sharded_question_json(const ShardedQuestion& question) {
  Json json;
  json["command"] = question.command;
  for (const ShardedQuestion::File& file : question.files) {
    json["files"].push_back({{"path", file.path}, {"text", file.text}});
  }
  json["sets"] = question.sets;
  json["seed"] = question.seed ? Json(*question.seed) : Json();
  json["profile"] = question.profile;
  json["variant"] = question.variant;
  json["network"] = question.network;
  json["every_rank"] = question.every_rank;
  return json;
}

ShardedQuestion sharded_question_in(const Json& json) {
  const auto text = [](const Json& holder, const char* key) { return holder.at(key).get<std::string>(); };
  ShardedQuestion question{.command = text(json, "command"),
                           .sets = json.at("sets").get<std::vector<std::string>>(),
                           .profile = text(json, "profile"),
                           .variant = text(json, "variant"),
                           .network = text(json, "network"),
                           .every_rank = json.at("every_rank").get<bool>()};
  if (!json.at("seed").is_null()) question.seed = json.at("seed").get<std::uint64_t>();
  for (const Json& file : json.at("files")) question.files.push_back({text(file, "path"), text(file, "text")});
  return question;
}

// Findings are trusted as they stand, so a change to any must show.
std::string findings_checksum(const Json& findings) {
  return fmt::format("{:016x}", hash_text(json_text(findings, -1)));
}

}  // namespace

std::string study_shard_text(const StudyShard& shard) {
  Json findings = shard.findings->all();
  Json document;
  document["version"] = study_shard_version;
  document["shard"] = shard.shard.text();
  document["pieces"] = shard.pieces;
  document["done"] = shard.done;
  document["complete"] = shard.complete();
  document["fingerprint"] = shard.fingerprint;
  document["checksum"] = findings_checksum(findings);
  document["question"] = sharded_question_json(shard.question);
  document["findings"] = std::move(findings);
  return json_text(document, -1) + "\n";
}

bool is_study_shard(const Json& document) { return document.contains("shard") && document.contains("findings"); }

StudyShard read_study_shard(const Json& document, const std::string& file) {
  const char* remedy = "copy it again as it was written, or run that shard again";
  try {
    if (document.at("version").get<int>() > study_shard_version) {
      refuse_path(file, "a later Rackcast wrote it", "upgrade Rackcast");
    }
    StudyShard shard{sharded_question_in(document.at("question")), parse_shard(document.at("shard").get<std::string>()),
                     document.at("fingerprint").get<std::string>(), document.at("pieces").get<std::size_t>(),
                     document.at("done").get<std::size_t>()};
    if (shard.question.files.empty()) refuse_path(file, "the shard is damaged: it holds no scenario", remedy);
    if (document.at("checksum") != findings_checksum(document.at("findings"))) {
      refuse_path(file, "the shard's findings have changed since it was written", remedy);
    }
    for (const auto& [key, finding] : document.at("findings").get_ref<const Json::object_t&>()) {
      shard.findings->keep(key, finding);
    }
    return shard;
  } catch (const Json::exception&) {
    refuse_path(file, "the shard is damaged: a key is missing, or of the wrong type", remedy);
  } catch (const InputError& error) {
    throw error.in_file(file);
  }
}

}  // namespace rackcast
