// Compares the variants of the scenario files named, and prints a line for each and the verdict.
#include <cstdio>
#include <rackcast/rackcast.hpp>

int main(int count, char** arguments) try {
  std::vector<rackcast::Source> sources;
  for (int index = 1; index < count; ++index) sources.push_back(rackcast::Source::from_file(arguments[index]));

  const rackcast::Ranking ranking = rackcast::rank_variants(sources);
  for (const rackcast::Prediction& offer : ranking.predictions) {
    std::printf("%s: $%.2f an hour", offer.name.c_str(), offer.usd_per_hour);
    if (offer.tokens_per_s) std::printf(", %.0f tokens/s", *offer.tokens_per_s);
    std::printf("\n");
  }
  std::printf("%s\n", ranking.reason.c_str());
  return 0;
} catch (const rackcast::ScenarioError& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
