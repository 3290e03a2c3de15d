#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/reading.hpp"
#include "tests/scenarios/serving/served.hpp"

namespace rackcast {
namespace {

constexpr std::string_view sixteen_h200 = R"({"nodes": 2, "node": {"gpu": "h200-sxm"}})";

// A static batch that ends at `tokens`. Each request's last page adds 8 tokens.
ServingResult batch_of(const char* model, int tokens, int tensor = 1, int requests = 1, bool exact = false) {
  return served(fmt::format(R"({{"model": {}, "input_tokens": {}, "output_tokens": 100, "plan": {{"tensor": {}}},
      "load": {{"kind": "static-batch", "concurrency": {}}}}})",
                            model, tokens - 100, tensor, requests),
                sixteen_h200, exact);
}

double read_seconds(const ServingResult& result) { return part_seconds(result, "cache_reads"); }

TEST_CASE("a request holds a state of fixed size beside its cache") {
  // 23 Mamba layers of 4,096 x 128 values in 4 bytes and 4 x 6,144 in 2; 6 attention layers of 1,024 bytes a token.
  const double state = 23 * (2'097'152 + 49'152);
  CHECK(batch_of(R"("nemotron-3-nano-30b-a3b")", 992).memory.peak_cache.value == reading::near(state + 6'144'000));
  CHECK(batch_of(R"("nemotron-3-nano-30b-a3b")", 992, 2).memory.peak_cache.value ==
        reading::near((state + 6'144'000) / 2));
}

TEST_CASE("each new token reads and writes the state, whatever the length") {
  const char* mamba = R"({"base": "nemotron-3-nano-30b-a3b", "layers": 1})";
  const double reads = read_seconds(batch_of(mamba, 1000));
  CHECK(read_seconds(batch_of(mamba, 30'000)) == reading::near(reads));
  CHECK(read_seconds(batch_of(mamba, 1000, 1, 8)) == reading::near(8 * reads));
  // 99 tokens move 2.15 MB twice, at no more than 4.8 TB/s and no less than half of it.
  const double least = 99 * 2 * 2'146'304 / 4.8e12;
  CHECK(reads >= least * 0.999);
  CHECK(reads < 2 * least);
  // A prompt's scan takes time in proportion to its length, where attention would take its square.
  CHECK(part_seconds(batch_of(mamba, 32'868), "attention") ==
        reading::near(2 * part_seconds(batch_of(mamba, 16'484), "attention"), 0.01));
}

TEST_CASE("layers keep caches of their own widths") {
  // Gemma 4: 25 layers keep 1,024 tokens of 8 x 256 x 2 values, and 5 keep every token's 2 x 512 x 2.
  CHECK(batch_of(R"("gemma-4-26b-a4b")", 9992).memory.peak_cache.value ==
        reading::near(25 * 1032 * 8192 + 5 * 10'000 * 4096));
  // DeepSeek-V3.2 keeps the latent and the indexer's 132 bytes.
  CHECK(batch_of(R"("deepseek-v3.2")", 9992, 16).memory.peak_cache.value == reading::near(61e4 * (1152 + 132)));
  // DeepSeek-V4: 43 windows of 128 entries of 1,024 bytes; 21 layers with an entry and an indexer's key for 4 tokens,
  // and 20 with an entry for 128. The tokens that wait to be pooled take 8 x (8 x 1,024 + 8 x 256) and 8 x 128 x 512.
  CHECK(batch_of(R"("deepseek-v4-flash")", 9992, 8).memory.peak_cache.value ==
        reading::near(43 * 136 * 1024 + 1e4 * (21 * 1156 / 4.0 + 20 * 8) + 21 * 81'920 + 20 * 524'288));
}

TEST_CASE("sparse attention reads only the entries that were chosen") {
  const char* reusing =
      R"({"base": "deepseek-v3.2", "layers": 3, "layer_kinds": "sparse_reuse+experts", "experts": {"dense_layers": 0}})";
  CHECK(read_seconds(batch_of(reusing, 50'000, 8)) == reading::near(read_seconds(batch_of(reusing, 5000, 8))));
  // The indexer still reads all of them: 140 bytes and 16,384 operations each, against 1,152 and 34,816.
  const double sparse = read_seconds(batch_of(R"("deepseek-v3.2")", 100'000, 16));
  const double dense = read_seconds(batch_of(R"("deepseek-v3")", 100'000, 16));
  CHECK(sparse > dense * 140 / 1152);
  CHECK(sparse < dense / 2);
}

TEST_CASE("a chunk is read from its start") {
  const char* chunks = R"({"base": "mistral-7b", "window": {"tokens": 33, "chunked": true}})";
  // 99 new tokens pass three whole chunks, and so read 16 keys on average, where a sliding window has 33.
  const double sliding = read_seconds(batch_of(R"({"base": "mistral-7b", "window": {"tokens": 33}})", 1000));
  CHECK(read_seconds(batch_of(chunks, 1000)) == reading::near(sliding * 16 / 33, 1e-6));
  CHECK(read_seconds(batch_of(chunks, 1000, 1, 1, true)) == reading::near(sliding * 16 / 33, 1e-6));
}

TEST_CASE("a tensor size must divide every kind's heads and groups, and a search skips those that do not") {
  CHECK_REFUSED(batch_of(R"("deepseek-v4-flash")", 1000, 16), "it does not divide the 8 output groups");
  CHECK(served(R"({"model": "deepseek-v4-flash", "precision": "fp8", "plan": "auto",
      "load": {"kind": "static-batch", "concurrency": 2}})",
               sixteen_h200)
            .memory.fits);
}

}  // namespace
}  // namespace rackcast
