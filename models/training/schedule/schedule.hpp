#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "models/training/plan.hpp"
#include "models/training/schedule/pass.hpp"

namespace rackcast::training {

// A way to run a pipeline: where each chunk lives, and each stage's order of passes. Sends, memory and the search's
// bounds all derive from these.
struct ScheduleKind {
  int (*stage_of)(const Plan& plan, int chunk);
  // May stop after `enough` passes.
  std::vector<Pass> (*order)(const Plan& plan, int stage, std::int64_t micro_batches, std::size_t enough);
  // Micro-batches in a round, at least.
  std::int64_t (*round_length)(const Plan& plan, std::int64_t micro_batches);
  bool splits_backward = false;  // whether any pass leaves its weights' gradient for later
  bool can_pair = false;         // whether it has couples of a forward and a whole backward pass, for `overlap_experts`
};

// Each stands in a file of its own.
extern const ScheduleKind one_forward_one_backward, zero_bubble, dualpipe_v;

// Without a pipeline, every schedule is 1F1B.
const ScheduleKind& schedule_kind(const Plan& plan);

// The kinds of pass that the plan's schedule can run.
std::vector<PassKind> pass_kinds(const Plan& plan);

// Which way a pass's output goes. Stages stand in a ring.
enum class Heading : std::uint8_t { up, down, nowhere };
inline constexpr std::array both_headings{Heading::up, Heading::down};

// A schedule laid out for one plan's stages and chunks.
class Schedule {
 public:
  Schedule(const Plan& plan, std::int64_t micro_batches);

  int stage_of(int chunk) const { return places_[chunk].stage; }
  // Its place among its stage's chunks.
  int slot_of(int chunk) const { return places_[chunk].slot; }
  // Ascending.
  std::span<const int> chunks_of(int stage) const { return stages_[stage].chunks; }

  // `nowhere` at an end of the model, and where the next chunk is on the same stage.
  Heading heading(int chunk, bool forward) const;
  // Where the input of that pass comes from, as its sender sees it.
  Heading arrival(int chunk, bool forward) const;
  // For one micro-batch.
  int sends(int stage, Heading heading) const { return stages_[stage].sends[static_cast<int>(heading)]; }

  // The most passes whose activations the stage holds at once.
  int most_held(int stage) const { return stages_[stage].most_held; }

  // Of a step with that many micro-batches, which may be fewer than the real one's.
  std::vector<Pass> passes(int stage, int micro_batches) const;

 private:
  struct Place {
    int stage = 0, slot = 0;
  };
  struct Stage {
    std::vector<int> chunks;
    std::array<int, 3> sends{};  // by heading
    int most_held = 0;
  };

  Plan plan_;
  std::vector<Place> places_;
  std::vector<Stage> stages_;
};

// The most passes whose activations are held at once, when a stage runs these.
int most_held_in(std::span<const Pass> passes);

}  // namespace rackcast::training
