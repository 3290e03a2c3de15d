#include "host/launcher.hpp"
#include "host/layout.hpp"
#include "host/options.hpp"
#include "host/rendezvous.hpp"
#include "host/text.hpp"
#include "tests/kit/support.hpp"

namespace rackcast::kit {
namespace {

/// From "NAME=value NAME=value".
Launch launch_from(const std::string& variables) {
  const std::vector<std::string> entries = split(variables, ' ');
  return detect_launch([&](const char* name) -> const char* {
    for (const std::string& entry : entries) {
      if (entry.starts_with(std::string(name) + "=")) return &entry[entry.find('=') + 1];
    }
    return nullptr;
  });
}

Options options_from(const std::string& line) { return parse_options(split(line, ' ')); }

TEST_CASE("options carry their units") {
  const Options options = options_from("-o runs/a.json --soak 1.5h --max-size=64MiB --noise 2% --timeout 500ms");
  CHECK(options.soak_s == 5400);
  CHECK(options.max_bytes == 64 * 1024 * 1024);
  CHECK(options.noise == doctest::Approx(0.02));
  CHECK(options.timeout_s == doctest::Approx(0.5));
  CHECK(options.storage == "runs");
  CHECK(options.wants("storage"));
  CHECK(options_from("--only launch,copies").wants("copies"));
  CHECK_FALSE(options_from("--only launch,copies").wants("storage"));
}

TEST_CASE("a bad option is refused with its name, its value and a remedy") {
  const auto refusal = [](const char* line) {
    CHECK_THROWS_AS(options_from(line), UsageError);
    return error_of([&] { options_from(line); });
  };
  check_mentions(refusal("--soak 10m"), "--soak \"10m\": give a duration");
  check_mentions(refusal("--soak nan"), "give a duration");
  check_mentions(refusal("--soak -1s"), "give a duration");
  check_mentions(refusal("--noise 0.5"), "such as 0.5%");
  check_mentions(refusal("--max-size 1Gb"), "such as 64MiB");
  check_mentions(refusal("--only gemm"), "no part \"gemm\"; choose among products");
  check_mentions(refusal("--ranks 0"), "from 1 to 64");
  check_mentions(refusal("--rendezvous node1"), "HOST:PORT");
  check_mentions(refusal("--rendezvous node1:70000"), "HOST:PORT");
  check_mentions(refusal("--rendezvous node1:7000 --rendezvous-file f"), "only one");
  check_mentions(refusal("--output --quick"), "--output needs a value");
  check_mentions(refusal("-o -"), "name a file");
  check_mentions(refusal("result.json"), "unknown argument \"result.json\"");
}

TEST_CASE("each launcher is recognised by its variables") {
  const Launch mpi = launch_from("OMPI_COMM_WORLD_RANK=9 OMPI_COMM_WORLD_SIZE=16 OMPI_COMM_WORLD_LOCAL_SIZE=8");
  CHECK(mpi.launcher == "Open MPI");
  CHECK(mpi.rank == 9);
  CHECK(mpi.ranks == 16);
  CHECK_FALSE(mpi.all_local);

  const std::string slurm = "SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=8 SLURM_JOB_ID=7 ";
  CHECK(launch_from(slurm).rank == 3);
  CHECK(launch_from(slurm + "SLURM_STEP_TASKS_PER_NODE=8").all_local);
  CHECK_FALSE(launch_from(slurm + "SLURM_STEP_TASKS_PER_NODE=4(x2)").all_local);
  CHECK(launch_from(slurm + "SLURM_STEP_ID=0").job != launch_from(slurm + "SLURM_STEP_ID=1").job);
  CHECK(launch_from("PMI_RANK=1 PMI_SIZE=2").ranks == 2);

  SUBCASE("torchrun inside a Slurm step has the last word") {
    CHECK(launch_from(slurm + "RANK=40 WORLD_SIZE=64").rank == 40);
  }
  SUBCASE("a batch script is no launcher") { CHECK(launch_from("SLURM_PROCID=0 SLURM_NTASKS=16").ranks == 1); }
  SUBCASE("nonsense is refused") {
    check_mentions(error_of([] { launch_from("RANK=2 WORLD_SIZE=2"); }), "RANK=\"2\": expected a number from 0 to 1");
    CHECK_THROWS_AS(launch_from("RANK=0 WORLD_SIZE=many"), UsageError);
  }
}

TEST_CASE("ranks meet beside torchrun's port across nodes, and otherwise through a file") {
  const std::string torchrun = "RANK=1 WORLD_SIZE=4 MASTER_ADDR=first MASTER_PORT=29500 LOCAL_WORLD_SIZE=";
  const Options options = options_from("-o a.json");
  const Rendezvous across = choose_rendezvous(options, launch_from(torchrun + "2"));
  REQUIRE(across.address.has_value());
  CHECK(across.address->host == "first");
  CHECK(across.address->port == 29501);
  CHECK(choose_rendezvous(options, launch_from(torchrun + "4")).file == "a.json.rendezvous");
  CHECK(choose_rendezvous(options_from("--rendezvous b:7"), launch_from(torchrun + "2")).address->port == 7);
  CHECK_FALSE(choose_rendezvous(options_from("--rendezvous-file f"), launch_from(torchrun + "2")).address.has_value());
}

TEST_CASE("scopes follow the nodes, however ranks are dealt to them") {
  using Groups = std::vector<std::vector<int>>;
  const Layout cyclic({"a", "b", "a", "b"});
  CHECK(cyclic.local_rank(1) == 0);
  CHECK(cyclic.local_rank(2) == 1);
  const std::vector<Scope> scopes = cyclic.scopes();
  REQUIRE(scopes.size() == 3);
  CHECK((scopes[0].name == "node" && scopes[0].nodes == 1 && scopes[0].groups == Groups{{0, 2}, {1, 3}}));
  CHECK((scopes[1].name == "one_per_node" && scopes[1].nodes == 2 && scopes[1].groups == Groups{{0, 1}}));
  CHECK((scopes[2].name == "all" && scopes[2].nodes == 2 && scopes[2].groups == Groups{{0, 2, 1, 3}}));

  CHECK(Layout(split("a", ' ')).scopes().empty());
  CHECK(Layout(split("a a", ' ')).scopes().size() == 1);
  CHECK(Layout(split("a b", ' ')).scopes().at(0).name == "all");
  check_mentions(error_of([] { Layout(split("a a b", ' ')).scopes(); }), "one node has ranks 0-1 and another rank 2");
}

}  // namespace
}  // namespace rackcast::kit
