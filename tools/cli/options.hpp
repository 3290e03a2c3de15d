#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast {

// A command line as it was typed. Text is empty where its flag was not given.
struct Options {
  std::vector<std::string> arguments;  // those that are not flags

  bool json = false, csv = false;
  std::string html, timeline, colour;

  std::vector<std::string> sets;
  std::string profile, seed, threads, variant, network;
  bool every_rank = false;

  std::string top;                          // plan
  std::string shard, slurm, progress_file;  // sweep; the first two for design, run and compare too

  std::string scenario, output, cross_validate;  // calibrate and validate; `output` for init too
  std::vector<std::string> families, without_families;
  bool from_priors = false;

  std::string model, gpu, gpus, gpus_per_node, technology, sequence_length, global_batch, tokens;  // init
  std::string nodes;
  std::vector<std::string> from;
  bool search = false, force = false;

  std::string port, time_limit;  // serve
  bool no_browser = false;

  // Whether anything will be made from the Answer's document.
  bool wants_document() const { return !json || !html.empty(); }
};

// A flag's value, or `usual` where it was not given. Throws InputError where it is not a whole number in the range.
std::uint64_t whole_number(std::string_view flag, const std::string& text, std::uint64_t usual, std::uint64_t least,
                           std::uint64_t most);

std::uint64_t seed_of(const Options& options);
int threads_of(const Options& options);  // 0: one for each core

}  // namespace rackcast
