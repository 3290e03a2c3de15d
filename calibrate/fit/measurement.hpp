#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "calibrate/readers/kernel_timing.hpp"
#include "scenarios/schema/scenario.hpp"
#include "scenarios/study/parallel.hpp"

namespace rackcast {

// What a figure measures. Fits take the subjects in this order, each building on those before.
enum class Subject { kernel, collective, training, serving, rl, flows, science };
enum class FigureKind {
  kernel_time,
  overlap_slowdown,
  collective_time,
  step_time,
  peak_memory,
  throughput,
  ttft,
  tpot,
  rl_step,
  rollout,
  log_probs,
  update,
  weight_sync,
  finish,
  victims_finish,
  flop_rate
};

std::string_view subject_name(Subject subject);
std::string_view figure_name(FigureKind kind);

struct RoutedRun;

struct MeasuredFigure {
  FigureKind kind = FigureKind::step_time;
  double measured = 0;                  // in SI base units
  Bytes size;                           // of a collective's point
  std::vector<std::size_t> flows{};     // the victims among bare flows
  std::shared_ptr<RoutedRun> routed{};  // of a scientific code: what its predictions share
};

struct KernelRun {
  KernelTiming timing;
  Gpu gpu;
};

// A product beside a collective; its figure is how many times longer it took than alone.
struct OverlapRun {};

// One run, with what was measured of it.
struct Measurement {
  std::string id;
  std::string family;
  std::string grade = "A";
  std::string file;       // with its line
  bool held_out = false;  // checks the model, and is never fitted to
  std::variant<KernelRun, OverlapRun, Scenario> run;
  std::vector<MeasuredFigure> figures;
  std::function<void()>
      checkpoint;  // called before each prediction of it, which is all that a fit spends time on; it throws to cancel

  Subject subject() const;
  // Grade C is reported apart, and fitted to only where nothing better is.
  bool scored() const { return grade != "C"; }
  // The homes of the parameters that its prediction can depend on.
  std::vector<std::string> homes() const;
  // What kind of run it is; `log_error` is left at zero.
  LeftOutError description() const;
};

// One for each of its figures. Throws InputError, naming the measurement, where its scenario cannot run.
std::vector<double> predict(const Measurement& measurement, const Profile& profile, bool every_rank = false,
                            NetworkChoice network = NetworkChoice::usual);

// The same, but only as exact as the slopes of a fit need.
std::vector<double> predict_roughly(const Measurement& measurement, const Profile& profile);

using Predictions = std::vector<std::vector<double>>;  // by measurement, then by figure
Predictions predict_all(const std::vector<Measurement>& measurements, const Profile& profile, int threads,
                        bool every_rank = false, WorkTally* tally = nullptr,
                        NetworkChoice network = NetworkChoice::usual);

}  // namespace rackcast
