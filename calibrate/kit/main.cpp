#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "host/files.hpp"
#include "host/interruption.hpp"
#include "host/launcher.hpp"
#include "host/rendezvous.hpp"
#include "host/text.hpp"
#include "measure/measurements.hpp"

namespace rackcast::kit {
namespace {

/// Longer than any one measurement, or NCCL's set-up, should take.
constexpr double least_stall_s = 120;

/// False if a collective gave wrong values.
bool measure_all(const Options& options, Peers& peers) {
  Session session(options, peers);
  describe_job(session);
  session.show_warnings();
  measure_gpus(session);
  if (peers.rank() == 0) exit_on_interruption(options.output);
  if (options.wants("products")) measure_products(session);
  if (options.wants("attention")) measure_attention(session);
  if (options.wants("memory")) measure_memory(session);
  if (options.wants("launch")) measure_launch(session);
  if (options.wants("copies")) measure_copies(session);
  if (options.wants("storage")) measure_storage(session);
  const bool communicate = options.wants("collectives") || options.wants("overlap");
  const bool correct = !communicate || measure_communication(session);
  if (options.soak_s > 0) measure_soak(session);

  if (!correct) session.note("Collectives gave WRONG VALUES: this cluster corrupts data. See `correct` in each point.");
  session.report.complete = true;
  session.save();
  session.show_warnings();  // The first showing has scrolled away.
  session.show("Done. Next: rackcast calibrate " + options.output + " -o profile.json");
  return correct;
}

int run(char** argv, const Options& options) {
  Launch launch = detect_launch(std::getenv);
  if (launch.ranks > 1 && options.ranks && launch.ranks != options.ranks) {
    throw UsageError(printed("--ranks %d: %s started %d; leave the flag out", *options.ranks, launch.launcher.c_str(),
                             launch.ranks));
  }
  if (launch.rank == 0) {
    require_replaceable("--output", options.output);
    if (options.wants("storage")) require_writable_folder("--storage", options.storage);
  }
  if (launch.ranks == 1) {
    const int gpus = count_gpus();
    launch = start_local_ranks(options.ranks.value_or(gpus), argv);
  }

  const Peers::Watch watch{options.timeout_s, std::max(options.timeout_s, least_stall_s), exit_with_failure};
  Peers peers(launch.rank, launch.ranks, meet(launch, choose_rendezvous(options, launch)), watch);
  try {
    const bool correct = measure_all(options, peers);
    peers.finish();
    wait_for_local_ranks();
    return correct ? 0 : 1;
  } catch (const std::exception& error) {
    peers.give_up(error.what());
    throw;
  }
}

}  // namespace
}  // namespace rackcast::kit

int main(int argc, char** argv) {
  namespace kit = rackcast::kit;
  try {
    const kit::Options options = kit::parse_options({argv + 1, argv + argc});
    if (!options.help && !options.version) return kit::run(argv, options);
    std::fputs(options.help ? kit::usage() : "rackcast-measure " RACKCAST_KIT_VERSION "\n", stdout);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rackcast-measure: %s\n", kit::printable(error.what()).c_str());
    return dynamic_cast<const kit::UsageError*>(&error) ? 2 : 1;
  }
}
