#include "host/rendezvous.hpp"

#include <unistd.h>

#include "host/sampling.hpp"
#include "host/text.hpp"

namespace rackcast::kit {
namespace {

constexpr double rendezvous_retry_s = 0.05;
constexpr std::string_view rendezvous_mark = "rackcast-measure rendezvous 1\n";

/// Starts the file and each hello, so that a file or a rank left over from another job is passed over.
std::string job_heading(const Launch& launch) { return std::string(rendezvous_mark) + launch.job + "\n"; }

/// The two lines after this job's heading; none where `text` is anything else.
std::vector<std::string> lines_after_heading(const Launch& launch, const std::string& text) {
  const std::string heading = job_heading(launch);
  if (!text.starts_with(heading)) return {};
  std::vector<std::string> lines = split(text.substr(heading.size()), '\n');
  if (lines.size() != 2) return {};
  return lines;
}

/// Publishes rank 0's address for as long as it lives.
class AddressFile {
 public:
  AddressFile(const std::string& path, const Launch& launch, int port) : path_(path) {
    require_replaceable("--rendezvous-file", path);
    const std::string old = read_start(path);
    if (!old.empty() && !old.starts_with(rendezvous_mark)) {
      throw UsageError("--rendezvous-file \"" + path + "\": this file holds something else; name a new one");
    }
    const std::string host = launch.all_local ? "127.0.0.1" : host_name();
    replace_file(path, job_heading(launch) + host + "\n" + std::to_string(port));
  }
  AddressFile(const AddressFile&) = delete;
  ~AddressFile() { unlink(path_.c_str()); }

 private:
  std::string path_;
};

/// Rank 0's side of the meeting.
class Reception {
 public:
  explicit Reception(const Launch& launch) : launch_(launch), ranks_(launch.ranks - 1) {}

  std::vector<Connection> gather(const Listener& listener, const Rendezvous& rendezvous) {
    const double deadline = now_s() + rendezvous.timeout_s;
    while (!missing().empty()) {
      if (now_s() > deadline) {
        turn_away(printed("timed out after %g s waiting for %s of %d. Check that every rank was started and %s",
                          rendezvous.timeout_s, name_ranks(missing()).c_str(), launch_.ranks,
                          rendezvous.address ? printed("can reach port %d of rank 0", listener.port()).c_str()
                                             : printed("sees \"%s\"", rendezvous.file.c_str()).c_str()));
      }
      std::vector<int> watched = {listener.descriptor()};
      for (const Connection& caller : callers_) watched.push_back(caller.descriptor());
      wait_for_input(watched, rendezvous_retry_s);
      while (std::optional<Connection> caller = listener.accept()) callers_.push_back(std::move(*caller));
      for (Connection& caller : callers_) hear(caller);
      std::erase_if(callers_, [](const Connection& caller) { return caller.descriptor() < 0 || caller.ended(); });
    }
    for (const Connection& rank : ranks_) rank.send({Message::Kind::welcome, ""});
    return std::move(ranks_);
  }

 private:
  std::vector<int> missing() const {
    std::vector<int> ranks;
    for (int rank = 1; rank < launch_.ranks; ++rank) {
      if (ranks_[rank - 1].descriptor() < 0) ranks.push_back(rank);
    }
    return ranks;
  }

  /// Seats a caller that has said hello, and hangs up on a stranger.
  void hear(Connection& caller) {
    const std::optional<Message> hello = caller.receive();
    if (!hello) return;
    const std::vector<std::string> lines = lines_after_heading(launch_, hello->body);
    if (lines.empty()) {
      caller = {};
      return;
    }
    const std::optional<int> rank = whole_number(lines[0], 1, launch_.ranks - 1);
    if (!rank || lines[1] != std::to_string(launch_.ranks)) {
      turn_away(printed("rank %s expects %s ranks, but rank 0 expects %d; start all with the same count",
                        lines[0].c_str(), lines[1].c_str(), launch_.ranks));
    }
    if (ranks_[*rank - 1].descriptor() >= 0) turn_away(printed("two processes were started as rank %d", *rank));
    std::swap(ranks_[*rank - 1], caller);
  }

  [[noreturn]] void turn_away(const std::string& reason) const {
    for (const Connection& rank : ranks_) rank.send({Message::Kind::failure, reason});
    for (const Connection& caller : callers_) caller.send({Message::Kind::failure, reason});
    throw std::runtime_error(reason);
  }

  const Launch& launch_;
  std::vector<Connection> ranks_;
  std::vector<Connection> callers_;
};

std::vector<Connection> host_meeting(const Launch& launch, const Rendezvous& rendezvous) {
  if (const std::optional<Address>& address = rendezvous.address) {
    const bool loopback = address->host == "localhost" || address->host == "127.0.0.1";
    return Reception(launch).gather(Listener(address->port, loopback), rendezvous);
  }
  const Listener listener(0, launch.all_local);
  const AddressFile published(rendezvous.file, launch, listener.port());
  return Reception(launch).gather(listener, rendezvous);
}

std::optional<Address> leader_address(const Launch& launch, const Rendezvous& rendezvous) {
  if (rendezvous.address) return rendezvous.address;
  const std::vector<std::string> lines = lines_after_heading(launch, read_start(rendezvous.file));
  const std::optional<int> port = lines.empty() ? std::nullopt : whole_number(lines[1], 1, 65535);
  if (!port) return std::nullopt;
  return Address{lines[0], *port};
}

/// Says hello and waits for the answer. Gives none, and says why in `obstacle`, where it is worth trying again.
std::optional<Message> call_leader(Connection& leader, const Launch& launch, const Rendezvous& rendezvous,
                                   std::string& obstacle) {
  const std::optional<Address> address = leader_address(launch, rendezvous);
  if (!address) {
    obstacle = "it has not written \"" + rendezvous.file + "\", or this node cannot see that folder";
    return std::nullopt;
  }
  obstacle = printed("%s:%d: ", address->host.c_str(), address->port);
  try {
    leader = Connection::open(*address, std::min(rendezvous.timeout_s, 5.0));
  } catch (const std::runtime_error& error) {
    obstacle += error.what();
    return std::nullopt;
  }
  leader.send({Message::Kind::hello, job_heading(launch) + printed("%d\n%d", launch.rank, launch.ranks)});
  // Rank 0 began to wait earlier, so its time-out, which names the missing ranks, comes first.
  for (const double deadline = now_s() + rendezvous.timeout_s + 1; now_s() < deadline && !leader.ended();) {
    wait_for_input({leader.descriptor()}, rendezvous_retry_s);
    if (std::optional<Message> answer = leader.receive()) return answer;
  }
  obstacle += "the program that listens there did not answer as rank 0";
  return std::nullopt;
}

std::vector<Connection> join_meeting(const Launch& launch, const Rendezvous& rendezvous) {
  std::vector<Connection> leader(1);
  std::string obstacle;
  for (const double deadline = now_s() + rendezvous.timeout_s; now_s() < deadline; sleep_s(rendezvous_retry_s)) {
    const std::optional<Message> answer = call_leader(leader[0], launch, rendezvous, obstacle);
    if (answer && answer->kind == Message::Kind::welcome) return leader;
    if (answer && answer->kind == Message::Kind::failure) throw std::runtime_error(answer->body);
  }
  throw std::runtime_error(printed("timed out after %g s waiting for rank 0 (%s). See --rendezvous in --help",
                                   rendezvous.timeout_s, obstacle.c_str()));
}

}  // namespace

Rendezvous choose_rendezvous(const Options& options, const Launch& launch) {
  Rendezvous rendezvous{options.rendezvous, options.rendezvous_file, options.timeout_s};
  if (rendezvous.address || !rendezvous.file.empty()) return rendezvous;
  // On one machine the file always works, and needs no port that might be taken.
  if (launch.leader && !launch.all_local) {
    rendezvous.address = launch.leader;
  } else {
    rendezvous.file = options.output + ".rendezvous";
  }
  return rendezvous;
}

std::vector<Connection> meet(const Launch& launch, const Rendezvous& rendezvous) {
  if (launch.ranks == 1) return {};
  return launch.rank == 0 ? host_meeting(launch, rendezvous) : join_meeting(launch, rendezvous);
}

}  // namespace rackcast::kit
