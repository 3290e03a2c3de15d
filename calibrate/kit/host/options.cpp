#include "host/options.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>

#include "host/files.hpp"
#include "host/text.hpp"

namespace rackcast::kit {
namespace {

constexpr std::array<std::string_view, 8> part_names = {"products", "attention",   "memory",  "launch",
                                                        "copies",   "collectives", "overlap", "storage"};

/// One flag of the command line, with the means to read its value.
struct Flag {
  struct Unit {
    std::string_view name;
    double scale;
  };

  std::string name;
  std::string value;

  [[noreturn]] void refuse(const std::string& remedy) const {
    throw UsageError(name + " \"" + value + "\": " + remedy);
  }

  double quantity(std::initializer_list<Unit> units, double least, double most, const char* remedy) const {
    char* end = nullptr;
    const double number = std::strtod(value.c_str(), &end);
    const bool has_number = end != value.c_str();
    while (*end == ' ') ++end;
    for (const Unit& unit : units) {
      const double scaled = number * unit.scale;
      if (has_number && unit.name == end && scaled >= least && scaled <= most) return scaled;
    }
    refuse(remedy);
  }

  double duration() const {
    return quantity({{"", 1}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}}, 0.1, 168 * 3600,
                    "give a duration from 0.1 s to 168 h, in ms, s, min or h, such as 10min");
  }

  size_t size() const {
    return static_cast<size_t>(
        quantity({{"", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}},
                 0x1p10, 0x1p34, "give a size from 1 KiB to 16 GiB, such as 64MiB"));
  }

  Address address() const {
    const std::vector<std::string> halves = split(value, ':');
    const std::optional<int> port = whole_number(halves.back(), 1, 65535);
    if (halves.size() != 2 || halves[0].empty() || !port) refuse("give rank 0's host and a free port, as HOST:PORT");
    return {halves[0], *port};
  }

  std::vector<std::string> parts() const {
    std::vector<std::string> names = split(value, ',');
    for (const std::string& part : names) {
      if (std::find(part_names.begin(), part_names.end(), part) != part_names.end()) continue;
      std::string known;
      for (const std::string_view option : part_names) known.append(known.empty() ? "" : ", ").append(option);
      refuse(printed("there is no part \"%s\"; choose among %s", part.c_str(), known.c_str()));
    }
    return names;
  }
};

struct ValuedOption {
  std::string_view name;
  void (*read)(const Flag&, Options&);
};

constexpr auto valued_options = std::to_array<ValuedOption>({
    {"--output",
     [](const Flag& flag, Options& options) {
       if (flag.value == "-") flag.refuse("name a file, since the output is rewritten after each measurement");
       options.output = flag.value;
     }},
    {"--only", [](const Flag& flag, Options& options) { options.only = flag.parts(); }},
    {"--noise",
     [](const Flag& flag, Options& options) {
       options.noise = flag.quantity({{"%", 0.01}}, 1e-5, 0.5, "give a share from 0.001% to 50%, such as 0.5%");
     }},
    {"--max-size", [](const Flag& flag, Options& options) { options.max_bytes = flag.size(); }},
    {"--soak", [](const Flag& flag, Options& options) { options.soak_s = flag.duration(); }},
    {"--storage", [](const Flag& flag, Options& options) { options.storage = flag.value; }},
    {"--ranks",
     [](const Flag& flag, Options& options) {
       options.ranks = whole_number(flag.value, 1, 64);
       if (!options.ranks) flag.refuse("give the number of processes for this node, from 1 to 64");
     }},
    {"--rendezvous", [](const Flag& flag, Options& options) { options.rendezvous = flag.address(); }},
    {"--rendezvous-file", [](const Flag& flag, Options& options) { options.rendezvous_file = flag.value; }},
    {"--timeout", [](const Flag& flag, Options& options) { options.timeout_s = flag.duration(); }},
    {"--node-name", [](const Flag& flag, Options& options) { options.node_name = printable(flag.value); }},
});

/// Reads `--name value` or `--name=value` at `index`, and leaves `index` on the last argument used.
void read_valued_option(const std::vector<std::string>& arguments, size_t& index, Options& options) {
  const std::string& argument = arguments[index];
  const size_t equals = argument.find('=');
  Flag flag{.name = argument == "-o" ? "--output" : argument.substr(0, equals)};
  for (const ValuedOption& option : valued_options) {
    if (option.name != flag.name) continue;
    if (equals != std::string::npos) {
      flag.value = argument.substr(equals + 1);
    } else if (index + 1 < arguments.size() && !arguments[index + 1].starts_with("--")) {
      flag.value = arguments[++index];
    }
    if (flag.value.empty()) throw UsageError(flag.name + " needs a value; see --help");
    option.read(flag, options);
    return;
  }
  throw UsageError("unknown argument \"" + argument + "\"; see --help");
}

}  // namespace

bool Options::wants(std::string_view part) const {
  return only.empty() || std::find(only.begin(), only.end(), part) != only.end();
}

Options parse_options(const std::vector<std::string>& arguments) {
  Options options;
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (arguments[index] == "--quick") {
      options.quick = true;
    } else if (arguments[index] == "--help" || arguments[index] == "-h") {
      options.help = true;
    } else if (arguments[index] == "--version") {
      options.version = true;
    } else {
      read_valued_option(arguments, index, options);
    }
  }
  if (options.rendezvous && !options.rendezvous_file.empty()) {
    throw UsageError("--rendezvous and --rendezvous-file are two ways to meet; give only one");
  }
  if (options.storage.empty()) options.storage = folder_of(options.output);
  return options;
}

const char* usage() {
  return R"(Measures GPUs, their links and their storage, for `rackcast calibrate`.

Usage: rackcast-measure [OPTION...]

Started alone, it uses every GPU of this node. For several nodes, start one
process for each GPU, with two or more CPUs each. For two nodes of 8 GPUs:

  sbatch --nodes 2 --gpus-per-node 8 measure.sbatch ./rackcast-measure
  mpirun -n 16 --hostfile hosts --map-by ppr:8:node --bind-to none \
    ./rackcast-measure

Options:
  -o, --output FILE       The results (rackcast-measure.json)
  --only PART,...         Of products, attention, memory, launch, copies,
                          collectives, overlap and storage (all)
  --quick                 Few, short measurements: checks the set-up, but is
                          too rough to calibrate from
  --noise SHARE           Stop a measurement at this standard error (0.5%)
  --max-size SIZE         The largest collective (1GiB)
  --soak DURATION         Finally, watch for drift under full load, as in 10min
  --storage FOLDER        Where to measure storage (the output's folder)
  --ranks N               Processes to start without a launcher (one a GPU)
  --rendezvous HOST:PORT  Meet at this port of rank 0's host
  --rendezvous-file FILE  Meet through this file, which every node must see
                          (the output's name with .rendezvous added)
  --timeout DURATION      How long to wait for a missing rank (2min)
  --node-name NAME        What to call this node (its host name)
  -h, --help, --version
)";
}

}  // namespace rackcast::kit
