#pragma once

#include "models/training/work/work_writer.hpp"

namespace rackcast::training {

// The steps that mix a sequence's tokens, with what context ranks exchange for them.
class Mixing {
 public:
  Mixing(const JobSetup& setup, const RankShare& share, WorkWriter& out)
      : setup_(setup), share_(share), trainer_(share.trainer), out_(out) {}

  void run(const layers::Attend& attend, Phase phase);
  void run(const layers::Index& index, Phase phase);
  void run(const layers::Scan& scan, Phase phase);

 private:
  Seconds attention_time(const layers::Attend& attend, Phase phase, double heads, double blocks) const;
  void attend_in_ring(const layers::Attend& attend, Phase phase);
  // Trades a share of the sequence for a share of the heads, or back.
  void transpose(double values_per_token, Phase phase);

  const JobSetup& setup_;
  const RankShare& share_;
  const Trainer& trainer_;
  WorkWriter& out_;
};

}  // namespace rackcast::training
