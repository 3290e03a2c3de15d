#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gpu/runtime.hpp"
#include "host/layout.hpp"
#include "host/options.hpp"
#include "host/peers.hpp"
#include "host/report.hpp"
#include "host/sampling.hpp"

namespace rackcast::kit {

/// What all measurements share. Every rank runs the same code and builds the same report; rank 0 shows and saves it.
class Session {
 public:
  Session(const Options& run_options, Peers& job_peers);

  const Options& options;
  Peers& peers;
  const std::string node_name;
  const Layout layout;
  const std::vector<Scope> scopes;
  const Gpu gpu;
  Report report;

  cudaStream_t stream() const { return stream_.get(); }
  /// Whether any two ranks are on one GPU.
  bool shares_gpu() const { return shares_gpu_; }
  /// Of the ranks on one GPU, only the first measures it.
  bool owns_gpu() const { return owns_gpu_; }

  /// `seconds`, or a tenth of it in a quick run.
  double paced(double seconds) const { return options.quick ? seconds / 10 : seconds; }
  /// At least `least_s`, and up to three times that to reach the noise target; both `paced`.
  StopRule stop_rule(double least_s) const { return {paced(least_s), 3 * paced(least_s), options.noise}; }

  /// Starts a measurement on all ranks together.
  void begin(const std::string& activity);
  /// Shows the measurement's outcome and saves the report.
  void end(const std::string& outcome);
  /// Shows a sentence, and keeps it in the report.
  void note(const std::string& sentence);
  void show(const std::string& line) const;
  void show_warnings() const;
  void save() const;

  /// Runs `work` on the ranks that `take_part`. Where it throws Unsupported on any, notes why and gives false on all.
  bool attempt(bool take_part, const std::function<void()>& work);
  bool on_each_gpu(const std::function<void()>& work) { return attempt(owns_gpu_, work); }
  /// Over the ranks whose `value` is not `unmeasured`.
  double median_of_ranks(double value) { return median(peers.exchange(value)); }
  double largest_of_ranks(double value) { return largest(peers.exchange(value)); }

 private:
  Stream stream_;
  bool shares_gpu_ = false;
  bool owns_gpu_ = true;
  std::string activity_;
  double start_s_ = now_s();
};

}  // namespace rackcast::kit
