#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/files.hpp"
#include "host/options.hpp"

namespace rackcast::kit {

struct Message {
  enum class Kind : char { hello = 'H', welcome = 'W', data = 'D', alive = 'A', failure = 'F', goodbye = 'G' };

  Kind kind;
  std::string body;
};

/// Messages over TCP, each sent as its kind, its length and its body. One thread may send while another receives.
class Connection {
 public:
  Connection() = default;
  explicit Connection(Descriptor socket);

  /// Throws std::runtime_error, with the cause, where nothing accepts within `timeout_s`.
  static Connection open(const Address& address, double timeout_s);

  /// Says nothing of errors: a broken connection shows on the receiving side.
  void send(const Message& message) const;
  /// The next message that has arrived whole; never waits.
  std::optional<Message> receive();
  /// True once `receive` has given all that the other side sent before closing, or has met something that is no
  /// message.
  bool ended() const { return ended_; }
  int descriptor() const { return socket_.get(); }

 private:
  Descriptor socket_;
  std::string unread_;
  bool ended_ = false;
};

class Listener {
 public:
  /// Port 0 takes any free port.
  Listener(int port, bool loopback_only);

  int port() const;
  /// Never waits.
  std::optional<Connection> accept() const;
  int descriptor() const { return socket_.get(); }

 private:
  Descriptor socket_;
};

/// Returns when one of the descriptors can be read, or after `seconds`.
void wait_for_input(const std::vector<int>& descriptors, double seconds);

}  // namespace rackcast::kit
