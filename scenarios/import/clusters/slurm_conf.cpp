// slurm.conf's nodes and partitions, and gres.conf's GPUs.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/import/clusters/node_list.hpp"
#include "scenarios/import/clusters/slurm_records.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

class SlurmConfReader {
 public:
  void read(const SlurmRecord& record) {
    const auto& [key, value] = record.settings.front();
    const bool is_default = scan::lower(value) == "default";
    if (key == "partitionname") {
      if (!is_default) builder_.list().partitions.insert(value);
      return;
    }
    // Each NodeName=DEFAULT line changes only the defaults that it names.
    NodeList::Set set = defaults_;
    set.place = record.place;
    if (const std::string* gres = record.find("gres")) set.gpus = read_gres(*gres, false);
    if (const std::string* state = record.find("state")) set.unavailable = is_unavailable_state(*state);
    for (const char* name : {"feature", "features"}) {
      if (const std::string* features = record.find(name)) set.features = scan::excerpt(*features, longest_features);
    }
    if (is_default) {
      defaults_ = std::move(set);
      return;
    }
    set.names = builder_.expand(value);
    if (set.names.empty()) refuse("NodeName", {}, "it names no node", "write a host list such as gpu[001-016]");
    std::ranges::move(builder_.add(std::move(set)), std::back_inserter(repeated_));
  }

  NodeList finish(const std::string& file, std::vector<std::string> missing_files) {
    if (builder_.list().sets.empty()) {
      throw InputError({file,
                        {},
                        {},
                        missing_files.empty() ? "it defines no node" : missing_files.front(),
                        "give the file with the NodeName= lines, or the output of scontrol show node"});
    }
    builder_.list().warnings = std::move(missing_files);
    if (!repeated_.empty()) {
      builder_.list().warnings.push_back(
          fmt::format("it defines {} twice, which Slurm refuses; the first line counts", first_few(repeated_)));
    }
    return builder_.finish();
  }

 private:
  static constexpr std::size_t longest_features = 500;

  NodeListBuilder builder_{NodeList::slurm_conf};
  NodeList::Set defaults_{.gpus = NodeGpus{}};
  std::vector<std::string> repeated_;
};

// A node's GPUs may be spread over many lines.
class GresConfReader {
 public:
  void read(const SlurmRecord& record) {
    const std::string* detection = record.find("autodetect");
    detects_ = detects_ || (detection != nullptr && scan::lower(*detection) != "off");
    const std::string* name = record.find("name");
    if (name == nullptr || scan::lower(*name) != "gpu") return;
    const std::string* type = record.find("type");
    const std::int64_t count = count_of(record);
    const auto add_to = [&](NodeList::Set& set) {
      if (set.place.empty()) set.place = record.place;
      NodeGpus gpus = set.gpus.value_or(NodeGpus{});
      gpus.add(type == nullptr ? "" : *type, count);
      set.gpus = std::move(gpus);
    };
    const std::string* nodes = record.find("nodename");
    if (nodes == nullptr) return add_to(everywhere_);
    for (const std::string& node : builder_.expand(*nodes)) {
      const auto [found, fresh] = index_.emplace(node, named_.size());
      if (fresh) named_.push_back({.names = {node}});
      add_to(named_[found->second]);
    }
  }

  NodeList finish(std::vector<std::string> missing_files) {
    std::vector<std::string>& warnings = builder_.list().warnings = std::move(missing_files);
    const NodeGpus common = everywhere_.gpus.value_or(NodeGpus{});
    for (NodeList::Set& set : named_) {
      NodeGpus gpus = set.gpus.value_or(NodeGpus{});
      for (const auto& [type, count] : common.whole) gpus.add(type, count);
      set.gpus = std::move(gpus);
      builder_.add(std::move(set));
    }
    if (everywhere_.gpus) {
      warnings.emplace_back(named_.empty()
                                ? "it names no node, so its GPUs are those of one"
                                : "its lines without NodeName apply to every node, and only the named are counted");
      builder_.add(everywhere_);
    }
    if (detects_) {
      warnings.emplace_back(
          "with AutoDetect, Slurm finds GPUs that the file need not list; scontrol show node has them all");
    }
    return builder_.finish();
  }

 private:
  static std::int64_t count_of(const SlurmRecord& record) {
    if (const std::string* count = record.find("count")) {
      if (const auto number = scan::integer(*count)) return *number;
      refuse("Count", scan::excerpt(*count), "it is not a whole number of GPUs", "write one such as Count=8");
    }
    const std::string* devices = record.find("file");
    if (devices == nullptr) devices = record.find("files");
    if (devices == nullptr) return 1;
    std::size_t room = most_devices;
    return std::ssize(expand_host_list(*devices, room));
  }

  static constexpr std::size_t most_devices = 4096;

  NodeListBuilder builder_{NodeList::gres_conf};
  std::map<std::string, std::size_t> index_;
  std::vector<NodeList::Set> named_;
  NodeList::Set everywhere_;
  bool detects_ = false;
};

// A shell script may set `name=`, so that counts only with a resource that Slurm knows.
bool is_gres_conf(std::string_view text) {
  if (has_slurm_record(text, {"autodetect"})) return true;
  while (!text.empty()) {
    std::string_view whole = scan::take_until(text, '\n');
    const std::string line = " " + scan::replace_all(scan::lower(scan::trim(scan::take_until(whole, '#'))), "\t", " ");
    const std::string tight = scan::replace_all(scan::replace_all(line, " =", "="), "= ", "=");
    if (tight.starts_with(" nodename=") && (scan::contains(tight, " name=") || scan::contains(tight, " autodetect="))) {
      return true;
    }
    if (tight.starts_with(" name=gpu ")) return true;
  }
  return false;
}

}  // namespace

std::optional<NodeList> read_slurm_conf(std::string_view text, const std::string& file, const FileStore& files) {
  if (is_gres_conf(text)) {
    GresConfReader reader;
    return reader.finish(read_slurm_records(text, file, files, {"nodename", "name", "autodetect"},
                                            [&](const SlurmRecord& record) { reader.read(record); }));
  }
  if (!has_slurm_record(text, {"nodename", "clustername", "slurmctldhost", "controlmachine"})) return std::nullopt;
  SlurmConfReader reader;
  return reader.finish(file, read_slurm_records(text, file, files, {"nodename", "partitionname"},
                                                [&](const SlurmRecord& record) { reader.read(record); }));
}

}  // namespace rackcast
