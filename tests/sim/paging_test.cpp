#include <doctest/doctest.h>

#include <string>

#include "sim/executor.hpp"
#include "sim/paging/paged_graph.hpp"

namespace rackcast {
namespace {

class TextScratch final : public Scratch {
 public:
  void read(std::uint64_t offset, std::span<char> bytes) const override {
    REQUIRE(text_.copy(bytes.data(), bytes.size(), offset) == bytes.size());
  }
  void write(std::uint64_t offset, std::string_view bytes) override {
    if (offset > text_.size()) text_.resize(offset);
    text_.replace(offset, bytes.size(), bytes);
  }

 private:
  std::string text_;
};

TEST_CASE("a graph that outgrows its pages runs as it does in memory") {
  // Two chains of 1 ms tasks, between which each sends 1 MB over the same link of 1 GB/s.
  const std::vector<Demand> demands{{{{0, 1e-9}}}};
  constexpr int rounds = 10'000;
  int opened = 0;
  PagedGraph paged([&] { return ++opened, std::make_unique<TextScratch>(); }, 2);
  TaskGraph whole{.processors = 2}, window{.processors = 2};
  for (const ProcessorId processor : {0, 1}) {
    TaskId last = absent;
    for (int round = 0; round < rounds; ++round) {
      for (const Task& task :
           {Task{.fixed = Time::from({1e-3}), .processor = processor}, Task{.bytes_per_flow = {1e6}, .demand = 0}}) {
        const TaskId id = whole.add(task);
        whole.order(last, id);
        window.order(last, window.add(task));
        last = id;
      }
      paged.take(window, processor);
    }
  }
  const PagedExecution run = execute_paged(paged, demands);
  const Execution reference = execute(whole, demands);
  CHECK(opened > 0);
  // Both send at once, at half the rate, so a round takes 1 + 2 ms.
  CHECK(run.end.seconds().value == doctest::Approx(rounds * 3e-3).epsilon(1e-4));
  std::size_t same = 0;
  for (std::size_t id = 0; id < whole.tasks.size(); ++id) {
    const Execution::Span span = run.spans[id];
    same += span.start == reference.spans[id].start && span.end == reference.spans[id].end ? 1 : 0;
  }
  CHECK(same == whole.tasks.size());
}

}  // namespace
}  // namespace rackcast
