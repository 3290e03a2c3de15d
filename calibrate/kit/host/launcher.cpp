#include "host/launcher.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "host/text.hpp"

namespace rackcast::kit {
namespace {

/// The environment variables through which a launcher describes a job.
struct LauncherVariables {
  const char* launcher;
  const char* rank;
  const char* ranks;
  const char* local_ranks;
  std::array<const char*, 2> job;
};

// Innermost first: torchrun and mpirun often run inside a Slurm step. A batch script has SLURM_PROCID too, but only
// srun's tasks have SLURM_STEP_NUM_TASKS.
constexpr auto known_launchers = std::to_array<LauncherVariables>({
    {"rackcast-measure", "RACKCAST_RANK", "RACKCAST_RANKS", "RACKCAST_RANKS", {"RACKCAST_JOB"}},
    {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", {"TORCHELASTIC_RUN_ID", "MASTER_PORT"}},
    {"Open MPI",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}},
    {"MPICH", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", {"SLURM_JOB_ID"}},
    {"Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
});

int number_from_launcher(const Environment& environment, const char* name, int least, int most) {
  const char* text = environment(name);
  if (const std::optional<int> number = whole_number(text, least, most)) return *number;
  throw UsageError(printed("%s=\"%s\": expected a number from %d to %d; correct or unset it", name, text, least, most));
}

}  // namespace

Launch detect_launch(const Environment& environment) {
  for (const LauncherVariables& variables : known_launchers) {
    if (!environment(variables.rank) || !environment(variables.ranks)) continue;
    Launch launch{.launcher = variables.launcher};
    launch.ranks = number_from_launcher(environment, variables.ranks, 1, most_ranks);
    launch.rank = number_from_launcher(environment, variables.rank, 0, launch.ranks - 1);
    const char* local_ranks = environment(variables.local_ranks);
    launch.all_local = launch.ranks == 1 || (local_ranks && whole_number(local_ranks, launch.ranks, launch.ranks));
    for (const char* name : variables.job) {
      if (name && environment(name)) launch.job.append(printable(environment(name))).append("/");
    }
    if (launch.launcher == "torchrun" && environment("MASTER_ADDR") && environment("MASTER_PORT")) {
      // torchrun's own store listens on MASTER_PORT.
      launch.leader = {environment("MASTER_ADDR"), number_from_launcher(environment, "MASTER_PORT", 1, 65534) + 1};
    }
    return launch;
  }
  return {};
}

Launch start_local_ranks(int ranks, char** argv) {
  const pid_t parent = getpid();
  for (int rank = 1; rank < ranks; ++rank) {
    // Made before the fork: with CUDA's threads about, the child may not allocate.
    std::array<std::string, 3> added = {printed("RACKCAST_RANK=%d", rank), printed("RACKCAST_RANKS=%d", ranks),
                                        printed("RACKCAST_JOB=%d", parent)};
    std::vector<char*> variables = {added[0].data(), added[1].data(), added[2].data()};
    for (char** variable = environ; *variable; ++variable) variables.push_back(*variable);
    variables.push_back(nullptr);

    const pid_t child = fork();
    if (child < 0) throw std::runtime_error(with_errno(printed("cannot start rank %d", rank)));
    if (child > 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent) execve("/proc/self/exe", argv, variables.data());
    _exit(1);
  }
  return {.launcher = "rackcast-measure", .ranks = ranks, .job = printed("%d/", parent)};
}

void wait_for_local_ranks() {
  while (wait(nullptr) > 0) {
  }
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return printable(name.data());
}

}  // namespace rackcast::kit
