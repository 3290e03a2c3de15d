// A user's C++17 program, written against the header that 3d1bb19 installed. It must compile and pass unchanged.
#include <cstddef>
#include <iostream>
#include <optional>
#include <rackcast/rackcast.hpp>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace {

using rackcast::Prediction;
using rackcast::Ranking;
using rackcast::Request;
using rackcast::ScenarioError;
using rackcast::Source;

using Figure = std::optional<double>;
using Texts = std::vector<std::string>;

template <class Expected, class... Members>
constexpr bool all_are = (std::is_same_v<Expected, Members> && ...);

static_assert(std::is_same_v<Source, rackcast::v1::Source>);
static_assert(std::is_base_of_v<std::runtime_error, ScenarioError>);
static_assert(all_are<std::string, decltype(Source::path), decltype(Request::profile), decltype(Prediction::name),
                      decltype(Prediction::plan), decltype(Prediction::json), decltype(Ranking::reason),
                      decltype(Ranking::json)>);
static_assert(all_are<Figure, decltype(Prediction::step_time_s), decltype(Prediction::tokens_per_s),
                      decltype(Prediction::run_time_s), decltype(Prediction::usd_per_million_tokens),
                      decltype(Prediction::run_usd), decltype(Prediction::capital_usd)>);
static_assert(
    all_are<bool, decltype(Request::every_rank), decltype(Prediction::fits), decltype(Ranking::too_close_to_call)>);
static_assert(all_are<Texts, decltype(Request::sets), decltype(Prediction::warnings)>);
static_assert(all_are<std::size_t, decltype(Ranking::fastest), decltype(Ranking::cheapest)>);
static_assert(all_are<std::optional<std::string>, decltype(Source::text)>);
static_assert(all_are<int, decltype(Request::threads)>);
static_assert(all_are<double, decltype(Prediction::usd_per_hour)>);
static_assert(all_are<std::vector<Prediction>, decltype(Ranking::predictions)>);

// Eight times the GPUs are faster, and at a hundred times the rent they are dearer.
constexpr const char* offers = R"({
  "workload": {"model": "gpt2", "sequence_length": 1024, "global_batch": 512, "plan": {"micro_batch": 8}},
  "cluster": {"nodes": 1, "node": {"gpu": "h100-sxm", "gpus": 1}},
  "variants": {"One": {"cost": {"usd_per_gpu_hour": 1}},
               "Eight": {"cluster": {"node": {"gpus": 8}}, "cost": {"usd_per_gpu_hour": 100}}}})";

class Checks {
 public:
  void expect(bool holds, const char* what) {
    if (holds) return;
    std::cerr << "broken: " << what << '\n';
    ++failures_;
  }
  int status() const { return failures_ == 0 ? 0 : 1; }

 private:
  int failures_ = 0;
};

bool mentions(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

void check_prediction(Checks& checks) {
  // Members are given by position, so their order is promised too.
  const Request request{{"workload.global_batch=64"}, "profile-fitted.json", 1, true};
  const Prediction found = rackcast::predict(Source::from_file("training.json"), request);
  checks.expect(found.name == "Offer" && mentions(found.plan, "tensor 2") && found.fits, "name, plan and fits");
  const double tokens = found.step_time_s.value_or(0) * found.tokens_per_s.value_or(0);
  checks.expect(tokens > 64 * 1024 - 1 && tokens < 64 * 1024 + 1, "a step has 64 sequences of 1,024 tokens");
  for (const Figure& figure : {found.run_time_s, found.usd_per_million_tokens, found.run_usd, found.capital_usd}) {
    checks.expect(figure.value_or(0) > 0, "an owned cluster's run has a time and costs");
  }
  checks.expect(found.usd_per_hour > 0, "usd_per_hour");
  checks.expect(mentions(found.json, "\"step_time_s\"") && mentions(found.json, "\"parameters\""), "json");

  const Prediction too_large =
      rackcast::predict(Source{"training.json", std::nullopt}, {{"workload.model=llama-3.1-405b"}, "", 0, false});
  checks.expect(!too_large.fits && !too_large.warnings.empty(), "405B parameters exceed eight GPUs, with a warning");
  checks.expect(!rackcast::predict(Source::from_file("collective.json")).tokens_per_s, "a collective has no tokens");
}

void check_ranking(Checks& checks) {
  const Source source = Source::from_text(offers);
  checks.expect(source.path == "scenario.json" && source.text == offers, "a source keeps its text");
  const Ranking ranking = rackcast::rank_variants({source});
  checks.expect(ranking.predictions.size() == 2 && ranking.predictions.back().name == "Eight", "predictions");
  checks.expect(ranking.fastest == 1 && ranking.cheapest == 0 && !ranking.too_close_to_call, "the verdict");
  checks.expect(mentions(ranking.reason, "Eight") && mentions(ranking.json, "\"verdict\""), "reason and json");
  checks.expect(
      rackcast::rank_variants({source, Source::from_file("training.json")}, Request{}).predictions.size() == 3,
      "several sources");
}

void check_refusal(Checks& checks) {
  std::string message;
  try {
    rackcast::predict(Source::from_text("{\"clutser\": {}}", "mine.json"));
  } catch (const ScenarioError& error) {
    message = error.what();
  }
  checks.expect(mentions(message, "mine.json"), "a ScenarioError names the file");
  checks.expect(mentions(ScenarioError("mine").what(), "mine"), "a ScenarioError is made from text");
}

}  // namespace

int main() try {
  Checks checks;
  check_prediction(checks);
  check_ranking(checks);
  check_refusal(checks);
  const char* version = rackcast::library_version();
  checks.expect(mentions(version, "."), "library_version");
  return checks.status();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
