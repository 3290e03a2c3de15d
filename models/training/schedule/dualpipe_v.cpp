// DeepSeek's DualPipeV. The model runs out along the stages and back again, so each stage has an outward chunk and a
// homeward one, and the first holds both the embedding and the loss. In the steady state, a forward pass of one chunk
// is coupled with a backward pass of the other.

#include <deque>
#include <utility>

#include "models/training/schedule/schedule.hpp"

namespace rackcast::training {
namespace {

int v_stage_of(const Plan& plan, int chunk) { return chunk < plan.pipeline ? chunk : 2 * plan.pipeline - 1 - chunk; }

std::int64_t v_round_length(const Plan& /*plan*/, std::int64_t /*micro_batches*/) { return 1; }

class VOrder {
 public:
  VOrder(const Plan& plan, int stage, std::size_t enough)
      : plan_(plan), stage_(stage), enough_(enough), outward_{stage}, homeward_{2 * plan.pipeline - 1 - stage} {}

  std::vector<Pass> list(std::int64_t micro_batches) && {
    const int later = plan_.pipeline - 1 - stage_;
    // Filling: two forward passes for each stage of the pipeline, and then enough of the homeward chunk's to keep the
    // stage busy until its outward chunk has a gradient.
    repeat(std::int64_t{2} * later, [&] { forward(outward_); });
    repeat(stage_ + 1, [&] {
      forward(outward_);
      forward(homeward_);
    });
    repeat(later, [&] {
      input_gradient(homeward_);
      weight_gradient();
      forward(homeward_);
    });
    // The stage at the turn of the V runs its first couple apart, since its neighbour waits for both halves.
    bool apart = later == 0;
    repeat(micro_batches - outward_.forwards, [&] {
      couple(outward_, homeward_, !std::exchange(apart, false));
      couple(homeward_, outward_, true);
    });
    // Draining: the last backward passes are split, and their weights' gradients fill the waits.
    repeat(later, [&] {
      backward(homeward_);
      couple(homeward_, outward_, true);
    });
    int turn = 0;
    repeat(std::int64_t{2} * (stage_ + 1), [&] {
      Leg& leg = turn % 2 == 0 ? homeward_ : outward_;
      turn++ <= stage_ ? backward(leg) : input_gradient(leg);
    });
    repeat(later, [&] {
      weight_gradient();
      input_gradient(outward_);
    });
    repeat(std::ssize(put_off_), [&] { weight_gradient(); });
    return std::move(passes_);
  }

 private:
  // One of the stage's two chunks, with how many micro-batches have gone each way.
  struct Leg {
    int chunk = 0;
    int forwards = 0, backwards = 0;
  };

  template <class Write>
  void repeat(std::int64_t times, Write write) {
    for (; times > 0 && passes_.size() < enough_; --times) write();
  }

  void forward(Leg& leg, bool paired = false) {
    passes_.push_back({{Phase::forward, paired}, leg.chunk, leg.forwards++});
  }
  void backward(Leg& leg, bool paired = false) {
    passes_.push_back({{Phase::backward, paired}, leg.chunk, leg.backwards++});
  }
  void couple(Leg& forward_leg, Leg& backward_leg, bool together) {
    forward(forward_leg, together && plan_.overlap_experts);
    backward(backward_leg, together && plan_.overlap_experts);
  }
  void input_gradient(Leg& leg) {
    put_off_.push_back({{Phase::weight_gradient}, leg.chunk, leg.backwards});
    passes_.push_back({{Phase::input_gradient}, leg.chunk, leg.backwards++});
  }
  void weight_gradient() {
    passes_.push_back(put_off_.front());
    put_off_.pop_front();
  }

  const Plan& plan_;
  int stage_;
  std::size_t enough_;
  Leg outward_, homeward_;
  std::deque<Pass> put_off_;
  std::vector<Pass> passes_;
};

std::vector<Pass> v_order(const Plan& plan, int stage, std::int64_t micro_batches, std::size_t enough) {
  return VOrder(plan, stage, enough).list(micro_batches);
}

}  // namespace

const ScheduleKind dualpipe_v{.stage_of = v_stage_of,
                              .order = v_order,
                              .round_length = v_round_length,
                              .splits_backward = true,
                              .can_pair = true};

}  // namespace rackcast::training
