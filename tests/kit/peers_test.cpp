#include "host/peers.hpp"

#include <atomic>
#include <thread>

#include "host/rendezvous.hpp"
#include "host/sampling.hpp"
#include "tests/kit/support.hpp"

namespace rackcast::kit {
namespace {

/// A job whose ranks are threads, meeting on loopback through a file of its own.
struct ThreadJob {
  using Errors = std::vector<std::string>;

  KitFolder folder;
  Rendezvous rendezvous{.file = folder.path + "/meet", .timeout_s = 30};
  Peers::Watch watch{.silence_s = 30, .stall_s = 30};

  /// Starts only the ranks that are `present`, and gives each one's error.
  Errors run(int ranks, const std::vector<int>& present, const std::function<void(const Launch&)>& body) const {
    Errors errors(present.size());
    std::vector<std::thread> threads;
    threads.reserve(present.size());
    for (size_t index = 0; index < present.size(); ++index) {
      threads.emplace_back(
          [&, index] { errors[index] = error_of([&] { body({.rank = present[index], .ranks = ranks}); }); });
    }
    for (std::thread& thread : threads) thread.join();
    return errors;
  }

  Errors only_meet(int ranks, const std::vector<int>& present) const {
    return run(ranks, present, [&](const Launch& launch) { meet(launch, rendezvous); });
  }

  Errors run_three(const std::function<void(Peers&)>& body) const {
    return run(3, {0, 1, 2}, [&](const Launch& launch) {
      Peers peers(launch.rank, launch.ranks, meet(launch, rendezvous), watch);
      body(peers);
    });
  }
};

TEST_CASE("every rank gets every rank's value, in order") {
  const ThreadJob job;
  const std::vector<std::string> texts = {"", std::string("1:\0\n", 4), std::string(300000, 'x')};
  const ThreadJob::Errors errors = job.run_three([&](Peers& peers) {
    CHECK((peers.exchange(texts[peers.rank()]) == texts));
    CHECK((peers.exchange(peers.rank() / 3.0) == std::vector<double>{0, 1 / 3.0, 2 / 3.0}));
    CHECK(median(peers.exchange(peers.rank() == 1 ? 7 : unmeasured)) == 7);
    peers.finish();
  });
  CHECK((errors == ThreadJob::Errors(3)));
  CHECK(job.folder.names().empty());
}

TEST_CASE("a time-out names the missing ranks, on every rank that came") {
  ThreadJob job;
  job.rendezvous.timeout_s = 1;
  for (const std::string& error : job.only_meet(7, {0, 1, 3})) check_mentions(error, "waiting for ranks 2, 4-6 of 7");
  CHECK(job.folder.names().empty());
}

TEST_CASE("without rank 0, the others say where they looked") {
  ThreadJob job;
  job.rendezvous.timeout_s = 0.1;
  SUBCASE("no file") { check_mentions(job.only_meet(2, {1})[0], "waiting for rank 0 (it has not written"); }
  SUBCASE("another job's file") {
    replace_file(job.rendezvous.file, "rackcast-measure rendezvous 1\nearlier\n127.0.0.1\n0");
    check_mentions(job.only_meet(2, {1})[0], "waiting for rank 0 (it has not written");
  }
  SUBCASE("a port where something else listens") {
    const Listener mute(0, true);
    job.rendezvous.address = {"127.0.0.1", mute.port()};
    check_mentions(job.only_meet(2, {1})[0], "did not answer as rank 0");
    check_mentions(job.only_meet(2, {0})[0], "cannot listen on port");
  }
}

TEST_CASE("a rendezvous replaces a stale file of its own kind, and no other") {
  const ThreadJob job;
  replace_file(job.rendezvous.file, "rackcast-measure rendezvous 1\nearlier\n127.0.0.1\n0");
  CHECK((job.only_meet(2, {0, 1}) == ThreadJob::Errors(2)));
  replace_file(job.rendezvous.file, "notes");
  check_mentions(job.only_meet(2, {0})[0], "holds something else");
  CHECK(read_start(job.rendezvous.file) == "notes");
}

TEST_CASE("two processes with one rank are refused") {
  const ThreadJob job;
  for (const std::string& error : job.only_meet(3, {0, 1, 1})) check_mentions(error, "started as rank 1");
}

TEST_CASE("a rank that leaves is named to the others") {
  const ThreadJob::Errors errors = ThreadJob().run_three([](Peers& peers) {
    peers.set_activity("all_reduce");
    peers.barrier();
    if (peers.rank() != 2) peers.barrier();
  });
  CHECK(errors[0] == "lost rank 2 during all_reduce");
  CHECK(errors[1] == errors[0]);
}

TEST_CASE("a rank that gives up says why") {
  const ThreadJob::Errors errors = ThreadJob().run_three([](Peers& peers) {
    if (peers.rank() == 1) return peers.give_up("no GPU");
    peers.barrier();
  });
  CHECK(errors[0] == "rank 1 failed: no GPU");
  CHECK(errors[2] == errors[0]);
}

TEST_CASE("a rank that is stuck is reported while it is stuck, and those that wait for it are not blamed") {
  ThreadJob job;
  std::atomic<int> told = 0;
  job.watch = {.silence_s = 30, .stall_s = 0.5, .on_failure = [&](const std::string&) { ++told; }};
  const ThreadJob::Errors errors = job.run_three([&](Peers& peers) {
    peers.set_activity("broadcast");
    for (int wait = 0; peers.rank() == 2 && told < 3 && wait < 1000; ++wait) sleep_s(0.01);
    peers.barrier();
  });
  CHECK(told == 3);
  for (const std::string& error : errors) check_mentions(error, "rank 2 was stuck for 0.5 s in broadcast");
}

TEST_CASE("a rank that falls silent, as a frozen node does, is named") {
  const ThreadJob job;
  std::vector<Connection> frozen;
  const ThreadJob::Errors errors = job.run(2, {0, 1}, [&](const Launch& launch) {
    if (launch.rank == 1) {
      frozen = meet(launch, job.rendezvous);
    } else {
      Peers(0, 2, meet(launch, job.rendezvous), {.silence_s = 0.2, .stall_s = 30}).barrier();
    }
  });
  check_mentions(errors[0], "without a word from rank 1");
}

}  // namespace
}  // namespace rackcast::kit
