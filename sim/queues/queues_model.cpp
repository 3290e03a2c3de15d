#include "sim/queues/queues_model.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "sim/error.hpp"
#include "sim/queues/fabric_run.hpp"
#include "sim/queues/pauses.hpp"

namespace rackcast {
namespace {

// Splits each transfer in two: links within nodes are shared by rates, and the fabric has queues. The fabric's part
// also runs on rates of its own, only to tell what a fair share would have taken.
class QueuesModel final : public NetworkModel {
 public:
  QueuesModel(Clock& clock, QueueSettings settings)
      : clock_(clock),
        settings_(std::move(settings)),
        inside_(make_rates_model(clock)),
        fair_(make_rates_model(clock)),
        fabric_(clock, settings_, [this](Fluid::Id id, bool paused) { end_on_fabric(id, paused); }),
        inside_listener_(clock.listen<&QueuesModel::end_part>(this)),
        fair_listener_(clock.listen<&QueuesModel::end_fairly>(this)) {}

  void add(std::span<const Demand> demands) override {
    for (const Demand& demand : demands) {
      Split& split = demands_.emplace_back(Split{.whole = &demand});
      split.queued.neighbour = demand.neighbour;
      if (demand.neighbour == 0) split.own_number = own_demands_++;
      for (const LinkLoad& load : demand.loads) {
        (settings_.link(load.link).capacity.value > 0 ? split.queued : split.inside).loads.push_back(load);
      }
      if (!split.inside.loads.empty()) {
        split.inside_id = inside_demands_++;
        inside_->add({&split.inside, 1});
      }
      if (!split.queued.loads.empty()) {
        split.fair_id = fair_demands_++;
        fair_->add({&split.queued, 1});
      }
    }
  }

  void start(DemandId demand, Bytes bytes_per_flow, ListenerId listener, Event ended) override {
    Split& split = demands_[demand];
    const Fluid::Id id = next_id_++;
    const bool inside = !split.inside.loads.empty(), queued = !split.queued.loads.empty();
    started_[id] = {demand, bytes_per_flow, listener, ended, clock_.now(), inside && queued ? 2 : 1};
    if (!inside && !queued) clock_.schedule(clock_.now(), inside_listener_, {id});
    if (inside) inside_->start(split.inside_id, bytes_per_flow, inside_listener_, {id});
    if (!queued) return;
    if (!split.load) split.load = {&split.queued, queued_route(*split.whole, settings_)};
    fabric_.start(id, demand, *split.load, bytes_per_flow);
    if (settings_.log != nullptr) fair_->start(split.fair_id, bytes_per_flow, fair_listener_, {id});
  }

  void record(std::vector<RateChange>& changes) override { changes_ = &changes; }

  void check() override {
    inside_->check();
    std::map<LinkId, double> busy;
    for (Split& split : demands_) {
      if (!split.load) continue;
      for (const LinkLoad& load : split.queued.loads) busy[load.link] += split.moved.value * load.seconds_per_byte;
      const double blame = std::exchange(split.load->blame, 0);
      if (settings_.log != nullptr && blame > 0) {
        settings_.log->add_source(split.whole->neighbour, split.own_number, blame);
      }
    }
    // A transfer that joins within a step may gain a part of it.
    const double allowed = (clock_.now() + Fluid::step_time).seconds().value * (1 + 1e-3);
    for (const auto& [link, time] : busy) ensure(time <= allowed, "a link carried more than its capacity");
    if (changes_ != nullptr) write_changes();
  }

 private:
  struct Split {
    const Demand* whole = nullptr;
    Demand inside, queued;
    DemandId inside_id = 0, fair_id = 0, own_number = 0;
    std::optional<FabricRun::Load> load;  // from its first start
    Bytes moved;                          // a flow, over the fabric
  };
  struct Begun {
    DemandId demand = 0;
    Bytes bytes;
    ListenerId listener = 0;
    Event ended;
    Time at;
    int parts = 1;
    std::optional<Time> fair_end;
  };

  void end_fairly(Event event) {
    if (const auto found = started_.find(event.subject); found != started_.end()) found->second.fair_end = clock_.now();
  }

  void end_on_fabric(Fluid::Id id, bool paused) {
    const Begun& transfer = started_.at(id);
    Split& split = demands_[transfer.demand];
    split.moved += transfer.bytes;
    if (settings_.log != nullptr && split.whole->neighbour == 0) {
      const Time lost = paused ? clock_.now() - transfer.fair_end.value_or(clock_.now()) : Time{};
      settings_.log->add_transfer((clock_.now() - transfer.at).seconds(), lost.seconds());
    }
    end_part({id});
  }

  void end_part(Event event) {
    if (--started_.at(event.subject).parts > 0) return;
    const Begun transfer = started_.extract(event.subject).mapped();
    if (changes_ != nullptr && clock_.now() > transfer.at) {
      const DataRate mean = transfer.bytes / (clock_.now() - transfer.at).seconds();
      rate_steps_.push_back({transfer.at, transfer.demand, mean});
      rate_steps_.push_back({clock_.now(), transfer.demand, mean * -1});
    }
    clock_.notify(transfer.listener, transfer.ended);
  }

  // Each transfer at its mean rate.
  void write_changes() {
    std::ranges::stable_sort(rate_steps_, {}, &RateChange::at);
    std::vector<DataRate> rates(demands_.size());
    std::vector<int> running(demands_.size());
    for (const auto& [at, demand, step] : std::exchange(rate_steps_, {})) {
      running[demand] += step.value > 0 ? 1 : -1;
      rates[demand] = running[demand] > 0 ? rates[demand] + step : DataRate{};
      changes_->push_back({at, demand, rates[demand]});
    }
  }

  Clock& clock_;
  QueueSettings settings_;
  std::deque<Split> demands_;
  std::unique_ptr<NetworkModel> inside_, fair_;
  FabricRun fabric_;
  ListenerId inside_listener_, fair_listener_;
  DemandId inside_demands_ = 0, fair_demands_ = 0, own_demands_ = 0;
  std::map<Fluid::Id, Begun> started_;
  Fluid::Id next_id_ = 0;
  std::vector<RateChange>* changes_ = nullptr;
  std::vector<RateChange> rate_steps_;
};

}  // namespace

std::unique_ptr<NetworkModel> make_queues_model(Clock& clock, QueueSettings settings) {
  return std::make_unique<QueuesModel>(clock, std::move(settings));
}

}  // namespace rackcast
