#include "host/placement.hpp"

#include <sched.h>

#include <cmath>

#include "host/report.hpp"
#include "host/text.hpp"
#include "tests/kit/support.hpp"

namespace rackcast::kit {
namespace {

/// Each list has a word for each rank.
struct Job {
  const char* nodes;
  const char* gpus;
  const char* cpus;
  int allocated_nodes = 0;
  const char* cpu_max = "max 100000\n";

  std::string warnings() const {
    const std::vector<std::string> names = split(nodes, ' ');
    const Placement placement{split(cpus, ' '), std::vector(names.size(), cpu_quota(cpu_max)), split(gpus, ' '),
                              allocated_nodes};
    std::string text;
    for (const std::string& warning : placement_warnings(Layout(names), placement)) text += warning + "\n";
    return text;
  }
};

TEST_CASE("a rank with a GPU and two CPUs of its own draws no warning") {
  CHECK(Job{"a a b b", "g0 g1 g2 g3", "0,1 2,3 0,1 2,3", 2}.warnings().empty());
  CHECK(Job{"a a a", "g0 g1 g2", "0,1,2,3,4,5 0,1,2,3,4,5 0,1,2,3,4,5"}.warnings().empty());
  CHECK(Job{"a", "g0", ""}.warnings().empty());  // its CPUs could not be read
}

TEST_CASE("too few CPUs are found, whether bound, shared or rationed") {
  check_mentions(Job{"a a b b", "g0 g1 g2 g3", "0 1 0 1"}.warnings(), "ranks 0-3 had only 1 CPU each");
  check_mentions(Job{"a a", "g0 g1", "0,1 2"}.warnings(), "rank 1 had only 1 CPU, so");
  check_mentions(Job{"a a a a", "g0 g1 g2 g3", "0,1 0,1 0,1 0,1"}.warnings(), "only 0.5 CPU each");
  check_mentions(Job{"a a", "g0 g1", "0,1 2,3", 0, "300000 100000\n"}.warnings(), "only 1.5 CPUs each");
  CHECK(std::isinf(cpu_quota("")));
}

TEST_CASE("ranks piled on one node are found") {
  check_mentions(Job{"a a a a", "g0 g1 g0 g1", "0,1 2,3 4,5 6,7"}.warnings(),
                 "4 ranks were piled on one node and took turns on 2 GPUs");
  check_mentions(Job{"a a", "g0 g1", "0,1 2,3", 2}.warnings(),
                 "1 of the job's 2 nodes, so the network was not measured");
  check_mentions(Job{"a b", "g0 g0", "0,1 2,3"}.warnings(), "ranks of different nodes took turns on one GPU");
}

TEST_CASE("a step's nodes count before its job's") {
  const auto job = [](const std::string& name) { return name == "SLURM_JOB_NUM_NODES" ? "4" : nullptr; };
  CHECK(allocated_nodes(job) == 4);
  CHECK(allocated_nodes([&](const std::string& name) { return name == "SLURM_STEP_NUM_NODES" ? "1" : job(name); }) ==
        1);
  CHECK(allocated_nodes([](const char*) { return nullptr; }) == 0);
}

TEST_CASE("a process finds the one CPU that it is bound to") {
  cpu_set_t before, one;
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  const int cpu = sched_getcpu();
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(allowed_cpus() == std::to_string(cpu));
  sched_setaffinity(0, sizeof before, &before);
}

TEST_CASE("the output carries the warnings") {
  check_mentions(Report{.warnings = {"too few"}}.text(), "\"warnings\": [\n    \"too few\"\n  ]");
}

}  // namespace
}  // namespace rackcast::kit
