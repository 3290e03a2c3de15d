// Settles one kind of node from several files' accounts of it.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "calibrate/readers/clusters/node_accounts.hpp"
#include "scenarios/catalog/catalog.hpp"
#include "scenarios/catalog/device_names.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

constexpr const char* placeholder_gpu = "h100-sxm";

// "a100" of "a100-sxm-40gb".
std::string gpu_family(const GpuMatch& match) { return match.gpu.substr(0, match.gpu.find('-')); }

// A likely match leaves the choice within its family open.
bool may_be_one_gpu(const GpuMatch& a, const GpuMatch& b) {
  if (a.fit == GpuMatch::unknown || b.fit == GpuMatch::unknown || a.gpu == b.gpu) return true;
  return (a.fit == GpuMatch::likely || b.fit == GpuMatch::likely) && gpu_family(a) == gpu_family(b);
}

class NodeStater {
 public:
  NodeStater(std::vector<NodeAccount> accounts, std::string key, Statements& statements)
      : accounts_(std::move(accounts)), key_(std::move(key)), out_(statements) {
    std::ranges::stable_sort(accounts_, {}, &NodeAccount::source);
  }

  StatedNode state(bool needed) {
    state_gpu(needed);
    state_gpus();
    for (const NodeAccount& account : accounts_) {
      if (account.gpus > 0 && account.gpus != node_.gpus) continue;
      for (const Statement& detail : account.details) state_detail(detail);
    }
    if (on_pcie_ != nullptr && find("scale_up.kind") == nullptr) {
      add({"scale_up.kind", R"("pcie")", on_pcie_->place, on_pcie_->gpu, Statement::derived});
    }
    return node_;
  }

 private:
  const Statement* find(const std::string& key) const {
    const auto found = std::ranges::find(out_.values, fmt::format("{}.{}", key_, key), &Statement::key);
    return found == out_.values.end() ? nullptr : &*found;
  }

  void add(Statement statement) {
    statement.key = fmt::format("{}.{}", key_, statement.key);
    out_.values.push_back(std::move(statement));
  }

  void ask(const char* key, const std::string& place, std::string reason) {
    out_.questions.push_back({fmt::format("{}.{}", key_, key), place, std::move(reason)});
  }

  void state_detail(const Statement& detail) {
    if (const Statement* earlier = find(detail.key)) {
      if (earlier->value == detail.value) return;
      out_.warnings.push_back(fmt::format("{} gives {} for {}, but {} gives {}, which is used", detail.place,
                                          detail.value, earlier->key, earlier->place, earlier->value));
      return;
    }
    const CatalogEntry* entry = find_in_catalog("gpus", node_.gpu);
    const bool linkless = entry != nullptr && !entry->keys->contains("link_rate");
    if (linkless && detail.key.starts_with("scale_up.") && detail.value != R"("pcie")") {
      out_.unmodelled.push_back({detail.setting, detail.value, detail.place,
                                 fmt::format("joined by PCIe, since {} has no NVLink", node_.gpu)});
      return;
    }
    add(detail);
  }

  // The most trusted account that names a known GPU, or a later one that names it more closely.
  const NodeAccount* naming_account() {
    const NodeAccount* chosen = nullptr;
    for (const NodeAccount& account : accounts_) {
      const GpuMatch match = match_gpu(account.gpu);
      if (match.fit == GpuMatch::unknown) continue;
      const GpuMatch earlier = chosen == nullptr ? GpuMatch{} : match_gpu(chosen->gpu);
      if (!may_be_one_gpu(earlier, match)) {
        out_.warnings.push_back(fmt::format("{} names the GPU {}, but {} names {}, which is used", account.place,
                                            scan::excerpt(account.gpu), chosen->place, scan::excerpt(chosen->gpu)));
      } else if (chosen == nullptr || (earlier.fit == GpuMatch::likely && match.fit != GpuMatch::likely)) {
        chosen = &account;
      }
    }
    return chosen;
  }

  void state_named_gpu(const NodeAccount& account) {
    const GpuMatch match = match_gpu(account.gpu);
    const std::string name = scan::excerpt(account.gpu);
    node_.gpu = match.gpu;
    if (match.on_pcie) on_pcie_ = &account;
    add({"gpu", json_string(match.gpu), account.place, fmt::format("{}: {}", account.gpu_setting, name),
         match.fit == GpuMatch::exact ? Statement::read : Statement::hinted});
    if (match.fit == GpuMatch::likely) {
      ask("gpu", account.place,
          fmt::format("\"{}\" leaves its memory or its board open, so {} is taken", name, match.gpu));
    } else if (match.fit == GpuMatch::stand_in) {
      out_.unmodelled.push_back({account.gpu_setting, name, account.place,
                                 fmt::format("timed and priced as {}, since the catalog lacks this GPU", match.gpu)});
      ask("gpu", account.place,
          fmt::format("the catalog has no \"{}\", so {} stands in; give the real GPU's figures in its place", name,
                      match.gpu));
    }
  }

  void state_gpu(bool needed) {
    if (const NodeAccount* account = naming_account()) return state_named_gpu(*account);
    const auto named = std::ranges::find_if(accounts_, [](const NodeAccount& each) { return !each.gpu.empty(); });
    const auto guessing = std::ranges::find_if(accounts_, [](const NodeAccount& each) { return !each.guess.empty(); });
    std::string reason = named == accounts_.end()
                             ? "no file names the GPU"
                             : fmt::format("\"{}\" is no GPU that the catalog knows", scan::excerpt(named->gpu));
    const std::string place = named != accounts_.end() ? named->place
                              : accounts_.empty()      ? ""
                                                       : accounts_.front().place;
    if (guessing != accounts_.end()) {
      node_.gpu = guessing->guess;
      add({"gpu", json_string(node_.gpu), guessing->place, guessing->guessed_from, Statement::hinted});
      reason += fmt::format(", so {} is a guess from {}", node_.gpu, guessing->guessed_from);
    } else if (needed) {
      node_.gpu = placeholder_gpu;
      add({"gpu", json_string(node_.gpu), place, "a placeholder", Statement::hinted});
      reason += fmt::format(", so {} only holds its place", node_.gpu);
    }
    ask("gpu", place, std::move(reason));
  }

  void state_gpus() {
    const NodeAccount* chosen = nullptr;
    for (const NodeAccount& account : accounts_) {
      if (account.gpus == 0) continue;
      // A measurement on fewer GPUs used only part of the node.
      const bool measured = account.source == NodeAccount::measurement;
      if (chosen == nullptr || (chosen->source == NodeAccount::measurement && account.gpus > chosen->gpus)) {
        chosen = &account;
      } else if (account.gpus > chosen->gpus || (account.gpus < chosen->gpus && !measured)) {
        out_.warnings.push_back(fmt::format("{} shows {} GPUs in a node, but {} shows {}, which is used", account.place,
                                            account.gpus, chosen->place, chosen->gpus));
      }
    }
    if (chosen == nullptr) {
      return ask("gpus", accounts_.empty() ? "" : accounts_.front().place, "no file says how many GPUs a node has");
    }
    node_.gpus = chosen->gpus;
    add({"gpus", std::to_string(chosen->gpus), chosen->place, chosen->gpus_setting,
         chosen->source == NodeAccount::measurement ? Statement::derived : Statement::read});
  }

  std::vector<NodeAccount> accounts_;
  std::string key_;
  Statements& out_;
  StatedNode node_;
  const NodeAccount* on_pcie_ = nullptr;
};

}  // namespace

bool accounts_agree(const NodeAccount& a, const NodeAccount& b) {
  const bool measured = a.source == NodeAccount::measurement || b.source == NodeAccount::measurement;
  return (measured || a.gpus == 0 || b.gpus == 0 || a.gpus == b.gpus) &&
         may_be_one_gpu(match_gpu(a.gpu), match_gpu(b.gpu));
}

StatedNode state_node(std::vector<NodeAccount> accounts, const std::string& key, bool needed, Statements& statements) {
  return NodeStater(std::move(accounts), key, statements).state(needed);
}

}  // namespace rackcast
