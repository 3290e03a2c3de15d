#include <algorithm>
#include <optional>

#include "sim/error.hpp"
#include "sim/network_model.hpp"
#include "sim/rate_sharing.hpp"
#include "sim/slots.hpp"

namespace rackcast {
namespace {

// Rates change only when a transfer starts or ends, so each transfer has one event: its end at its present rate.
class RatesModel final : public NetworkModel {
 public:
  explicit RatesModel(Clock& clock) : clock_(clock), listener_(clock.listen<&RatesModel::end>(this)) {}

  void add(std::span<const Demand> demands) override {
    if (demands_.empty()) demands_.reserve(demands.size());
    for (const Demand& demand : demands) demands_.push_back(&demand);
    running_.resize(demands_.size());
    moved_.resize(demands_.size());
    // New demands can make any link bind. Those that join together are taken in at once, when next needed.
    if (!demands.empty()) sharing_.reset();
  }

  void start(DemandId demand, Bytes bytes_per_flow, ListenerId listener, Event ended) override {
    if (!sharing_) prepare_sharing();
    const std::uint32_t slot = transfers_.take();
    transfers_[slot] = {demand, transfers_[slot].version, bytes_per_flow, listener, ended};
    running_[demand].push_back({slot, bytes_per_flow, {}, clock_.now()});
    share_links(demand, 1);
  }

  void record(std::vector<RateChange>& changes) override { changes_ = &changes; }

  void check() override {
    if (ended_ == 0) return;
    if (!sharing_) prepare_sharing();
    // Rounding may overfill a link by a little, and end each transfer a thousandth of a nanosecond early.
    const double allowed = last_end_.seconds().value * (1 + 2e-4) + 1e-11 * static_cast<double>(ended_);
    ensure(sharing_->carries(moved_, {allowed}), "a link carried more than its capacity");
  }

 private:
  struct Started {
    DemandId demand = 0;
    std::uint32_t version = 0;  // of the event that ends it
    Bytes bytes;
    ListenerId listener = 0;
    Event ended;
  };
  struct Progress {
    std::uint32_t slot;
    Bytes left;
    DataRate rate;
    Time since;
  };

  void prepare_sharing() {
    sharing_.emplace(demands_);
    for (DemandId demand = 0; demand < std::ssize(running_); ++demand) {
      if (!running_[demand].empty()) sharing_->resume(demand, static_cast<int>(running_[demand].size()));
    }
  }

  void end(Event event) {
    if (event.detail != transfers_[event.subject].version) return;
    const Started transfer = transfers_[event.subject];
    transfers_.release(event.subject);
    if (!sharing_) prepare_sharing();
    std::vector<Progress>& running = running_[transfer.demand];
    std::erase_if(running, [&](const Progress& progress) { return progress.slot == event.subject; });
    if (changes_ != nullptr && running.empty()) changes_->push_back({clock_.now(), transfer.demand, {}});
    moved_[transfer.demand] += transfer.bytes;
    last_end_ = clock_.now();
    ++ended_;
    share_links(transfer.demand, -1);
    clock_.notify(transfer.listener, transfer.ended);
  }

  void share_links(DemandId changed, int transfers) {
    const Time now = clock_.now();
    for (const DemandId demand : sharing_->change(changed, transfers)) {
      const DataRate rate = sharing_->rate(demand);
      if (changes_ != nullptr) changes_->push_back({now, demand, rate * static_cast<double>(running_[demand].size())});
      for (Progress& each : running_[demand]) {
        if (each.rate == rate) continue;
        if (now > each.since) each.left = std::max(Bytes{}, each.left - each.rate * (now - each.since).seconds());
        each.rate = rate;
        each.since = now;
        clock_.schedule(now + Time::from(each.left / rate), listener_, {each.slot, ++transfers_[each.slot].version});
      }
    }
  }

  Clock& clock_;
  ListenerId listener_;
  std::vector<const Demand*> demands_;
  std::optional<RateSharing> sharing_;
  Slots<Started> transfers_;
  std::vector<std::vector<Progress>> running_;  // by demand
  std::vector<Bytes> moved_;                    // a flow, by demand, in the transfers that have ended
  std::int64_t ended_ = 0;
  Time last_end_;
  std::vector<RateChange>* changes_ = nullptr;
};

}  // namespace

std::unique_ptr<NetworkModel> make_rates_model(Clock& clock) { return std::make_unique<RatesModel>(clock); }

}  // namespace rackcast
