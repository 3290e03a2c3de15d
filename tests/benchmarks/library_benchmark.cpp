#include <benchmark/benchmark.h>

#include "rackcast/rackcast.hpp"
#include "scenarios/io/files.hpp"

namespace {

// From a scenario's text to its JSON. python_call.py sets Python's time beside this.
void library_call(benchmark::State& state) {
  const std::string text = rackcast::read_text("tests/benchmarks/gpt3-175b.json", rackcast::mebibytes(1));
  const rackcast::v1::Commands commands;
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(commands.run(rackcast::v1::Source::from_text(text)));
  }
}
BENCHMARK(library_call)->Iterations(1)->Repetitions(40)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
