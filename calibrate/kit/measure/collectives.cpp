#include <algorithm>
#include <array>
#include <optional>

#include "gpu/communicator.hpp"
#include "gpu/product.hpp"
#include "host/text.hpp"
#include "measure/measurements.hpp"

namespace rackcast::kit {
namespace {

constexpr std::array all_operations = {Operation::all_reduce, Operation::all_gather, Operation::reduce_scatter,
                                       Operation::all_to_all, Operation::broadcast,  Operation::send_recv};
/// Those that trainers hide behind products.
constexpr std::array overlapped_operations = {Operation::all_reduce, Operation::all_gather, Operation::reduce_scatter};
constexpr size_t overlapped_bytes = size_t{256} << 20;

/// Calls queued on one stream, with an event after each.
class CallSeries {
 public:
  explicit CallSeries(cudaStream_t stream) : stream_(stream), start_(record_event(stream)) {}

  void mark_call() { ends_.push_back(record_event(stream_)); }
  double total_s() const { return seconds_between(start_, ends_.back()); }

  /// The mean time of the calls that ended within `window_s`, or else the first one's.
  double mean_within(double window_s) const {
    size_t calls = ends_.size();
    while (calls > 1 && seconds_between(start_, ends_[calls - 1]) > window_s) --calls;
    return seconds_between(start_, ends_[calls - 1]) / static_cast<double>(calls);
  }

 private:
  cudaStream_t stream_;
  Event start_;
  std::vector<Event> ends_;
};

/// The measurements of one scope. Ranks outside its groups have no communicator, and only keep in step.
class ScopeRun {
 public:
  ScopeRun(Session& session, const Scope& scope)
      : session_(session), scope_(scope), ranks_(static_cast<int>(scope.groups[0].size())) {
    session.begin("NCCL's set-up for scope " + scope.name);
    const int rank = session.peers.rank();
    const auto group = std::find_if(scope.groups.begin(), scope.groups.end(), [&](const std::vector<int>& members) {
      return std::find(members.begin(), members.end(), rank) != members.end();
    });
    const bool member = group != scope.groups.end();
    const std::vector<std::string> ids =
        session.peers.exchange(member && group->front() == rank ? Communicator::make_group_id() : "");
    if (!member) return;
    const auto position = static_cast<int>(std::find(group->begin(), group->end(), rank) - group->begin());
    communicator_.emplace(ids[group->front()], position, ranks_, session.options.max_bytes);
  }

  /// False if any value was wrong.
  bool measure_curve(Operation operation) {
    session_.begin(printed("%s, %d ranks, scope %s", name_of(operation), ranks_, scope_.name.c_str()));
    session_.report.collectives.emplace_back();
    std::vector<Json> points;
    std::vector<double> times_s;
    bool all_correct = true;
    size_t floats = 0;
    for (size_t bytes = 1024; bytes <= session_.options.max_bytes; bytes *= session_.options.quick ? 32 : 2) {
      floats = buffer_floats(operation, bytes, ranks_);
      if (floats == 0) continue;
      const bool wrong_here = communicator_ && !communicator_->gives_correct_values(operation, floats);
      const bool correct = session_.largest_of_ranks(wrong_here ? 1 : 0) == 0;
      all_correct = all_correct && correct;
      times_s.push_back(time_collective(operation, floats));
      points.push_back(
          Json::object({{"bytes", floats * sizeof(float)}, {"time_s", times_s.back()}, {"correct", correct}}));
      session_.report.collectives.back() = entry(operation, {{"points", Json::array(points)}});
      session_.save();
    }
    if (points.empty()) {
      session_.report.collectives.pop_back();
      return true;
    }
    session_.end(printed("%9.1f us up to %.1f GB/s of buffer, values %s", times_s.front() * 1e6,
                         1e-9 * static_cast<double>(floats * sizeof(float)) / times_s.back(),
                         all_correct ? "correct" : "WRONG"));
    return all_correct;
  }

  /// For a scope that holds every rank.
  void measure_overlap(Operation operation) {
    const size_t floats = buffer_floats(operation, std::min(overlapped_bytes, session_.options.max_bytes), ranks_);
    if (floats == 0) return;
    session_.begin(printed("%s beside a product, scope %s", name_of(operation), scope_.name.c_str()));
    std::optional<Product> product;
    const Precision precision = precisions_of(session_.gpu).front();
    if (!session_.attempt(true, [&] { product.emplace(session_.gpu, precision, large_product, session_.stream()); })) {
      return;
    }
    time_batch(operation, floats, 1);  // Connects, where no curve was measured first.
    const double collective_s = time_collective(operation, floats);
    const double product_s = time_products(*product);
    const auto [product_beside_s, collective_beside_s] =
        time_both(*product, product_s, operation, floats, collective_s);
    session_.report.overlap.push_back(entry(operation, {{"bytes", floats * sizeof(float)},
                                                        {"product_alone_s", product_s},
                                                        {"product_overlapped_s", product_beside_s},
                                                        {"collective_alone_s", collective_s},
                                                        {"collective_overlapped_s", collective_beside_s}}));
    session_.end(printed("product takes %.2f times as long, collective %.2f", product_beside_s / product_s,
                         collective_beside_s / collective_s));
  }

 private:
  Json entry(Operation operation, const Json::Members& figures) const {
    Json::Members members = {{"operation", name_of(operation)},
                             {"scope", scope_.name},
                             {"ranks", ranks_},
                             {"nodes", scope_.nodes},
                             {"shares_gpu", session_.shares_gpu()}};
    members.insert(members.end(), figures.begin(), figures.end());
    return Json::object(members);
  }

  /// The slowest rank's time for `calls` in a row. All ranks get the same figure, and so make the same decisions.
  double time_batch(Operation operation, size_t floats, int calls) {
    if (!communicator_) return session_.largest_of_ranks(unmeasured);
    // Ranks leave the host's exchange at different times; an untimed call lines their GPUs up.
    communicator_->enqueue(operation, floats);
    return session_.largest_of_ranks(time_on(communicator_->stream(), [&] {
      for (int call = 0; call < calls; ++call) communicator_->enqueue(operation, floats);
    }));
  }

  double time_collective(Operation operation, size_t floats) {
    const StopRule rule = session_.stop_rule(0.04);
    const int calls = calls_in(rule.least_s / Samples::least_count, time_batch(operation, floats, 1), 200);
    Samples samples;
    while (!samples.enough(rule)) samples.add(time_batch(operation, floats, calls), calls);
    return samples.median_s();
  }

  /// One product's sustained time, launched call by call as it is beside the collective.
  double time_products(Product& product) {
    const auto time_calls = [&](int calls) {
      const double total_s = time_on(session_.stream(), [&] {
        for (int call = 0; call < calls; ++call) product.enqueue();
      });
      return total_s / calls;
    };
    product.enqueue();  // Loads the kernel.
    const int calls = calls_in(session_.paced(1), time_calls(1), 10000);
    time_calls(calls);  // Lets the clocks settle.
    return session_.median_of_ranks(time_calls(calls));
  }

  /// Runs equally long series of products and collectives side by side, and times both while neither has run out.
  std::pair<double, double> time_both(Product& product, double product_s, Operation operation, size_t floats,
                                      double collective_s) {
    const double length_s = std::min(session_.paced(1), most_queued_calls * std::min(product_s, collective_s));
    const int product_calls = calls_in(length_s, product_s, most_queued_calls);
    const int collective_calls = calls_in(length_s, collective_s, most_queued_calls);
    CallSeries products(session_.stream());
    CallSeries collectives(communicator_->stream());
    // In the order in which they will run, so that a full queue on one stream never starves the other.
    for (int made = 0, sent = 0; made < product_calls || sent < collective_calls;) {
      if (sent < collective_calls && sent * product_calls <= made * collective_calls) {
        communicator_->enqueue(operation, floats);
        collectives.mark_call();
        ++sent;
      } else {
        product.enqueue();
        products.mark_call();
        ++made;
      }
    }
    const double window_s = std::min(products.total_s(), collectives.total_s());
    return {session_.median_of_ranks(products.mean_within(window_s)),
            session_.largest_of_ranks(collectives.mean_within(window_s))};
  }

  static constexpr int most_queued_calls = 400;

  Session& session_;
  const Scope& scope_;
  int ranks_;
  std::optional<Communicator> communicator_;
};

}  // namespace

bool measure_communication(Session& session) {
  if (session.scopes.empty()) session.note("Skipped collectives: they need two ranks or more.");
  if (session.shares_gpu()) Communicator::allow_shared_gpu(session.peers.rank());
  bool all_correct = true;
  for (const Scope& scope : session.scopes) {
    const bool curves = session.options.wants("collectives");
    const bool overlap = session.options.wants("overlap") && scope.name != "one_per_node";
    if (!curves && !overlap) continue;
    ScopeRun run(session, scope);
    if (curves) {
      for (const Operation operation : all_operations) all_correct = run.measure_curve(operation) && all_correct;
    }
    if (overlap) {
      for (const Operation operation : overlapped_operations) run.measure_overlap(operation);
    }
  }
  return all_correct;
}

}  // namespace rackcast::kit
