#include "tools/serve/http.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>
#include <thread>
#include <utility>

#include "scenarios/keys/text.hpp"
#include "scenarios/study/result_json.hpp"
#include "tools/serve/connection.hpp"

namespace rackcast::serve {
namespace {

constexpr std::size_t most_connections = 64;  // at once; the rest wait their turn
constexpr std::size_t longest_path = 200;
constexpr const char* loopback = "127.0.0.1";
constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'";

// cpp-httplib serves a connection on one thread, from its first byte to its last.
thread_local Connection* this_connection = nullptr;

// Any port will do, since an SSH tunnel may change it. A site that points its own name at us fails by the name.
bool names_this_machine(std::string_view host) {
  const std::string name = scan::lower(scan::take_until(host, ':'));
  return (name == loopback || name == "localhost") && std::ranges::all_of(host, scan::is_digit);
}

HttpReply too_large_reply() {
  return fault_reply(413, {.problem = fmt::format("the request is larger than {} MiB", largest_request >> 20),
                           .remedy = "put large files in the folder that Rackcast serves, and name them"});
}

std::optional<HttpReply> refusal_of_head(const httplib::Request& request, int port) {
  const std::string host = request.get_header_value("Host");
  if (request.get_header_value_count("Host") != 1 || !names_this_machine(host)) {
    return fault_reply(403, {"", "Host", scan::excerpt(host), "this server answers only to its own address",
                             fmt::format("use http://{}:{}", loopback, port)});
  }
  for (std::size_t index = 0; index < request.get_header_value_count("Origin"); ++index) {
    const std::string origin = request.get_header_value("Origin", index);
    if (origin == "http://" + host || origin == fmt::format("http://{}:{}", loopback, port) ||
        origin == fmt::format("http://localhost:{}", port)) {
      continue;
    }
    return fault_reply(403, {"", "Origin", scan::excerpt(origin), "pages of other sites may not use this server",
                             "call it from its own page, or from a program"});
  }
  const std::string length = request.get_header_value("Content-Length");
  if (!std::ranges::all_of(length, scan::is_digit)) {
    return fault_reply(400, {"", "Content-Length", scan::excerpt(length), "it is not a length", "give the body's bytes"});
  }
  if (scan::number(length).value_or(0) > static_cast<double>(largest_request)) return too_large_reply();
  if (request.path.size() > longest_path) return fault_reply(414, {.problem = "the path is too long", .remedy = "check it"});
  return std::nullopt;
}

// Turns off what the library would otherwise do unasked: forms, ranges, and compression either way.
void keep_request_plain(httplib::Request& request) {
  if (!request.path.starts_with("/app/")) request.headers.erase("Content-Type");
  for (const char* name : {"Accept-Encoding", "Content-Encoding", "Range"}) request.headers.erase(name);
  request.ranges.clear();
  if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) {
    request.set_header("Content-Length", "0");
  }
  this_connection->expect_body();
}

void send_reply(HttpReply reply, httplib::Response& response) {
  response.status = reply.status;
  if (!reply.pieces) return response.set_content(reply.body, reply.type);
  response.set_chunked_content_provider(
      reply.type, [pieces = std::move(reply.pieces)](std::size_t /*offset*/, httplib::DataSink& sink) {
        pieces([&sink](std::string_view piece) { sink.write(piece.data(), piece.size()); });
        sink.done();
        return true;
      });
}

// For a request that the library could not read.
HttpReply unread_reply(int status, std::chrono::seconds sending_time) {
  if (this_connection->too_large()) return too_large_reply();
  if (this_connection->too_slow()) {
    return fault_reply(408, {.problem = fmt::format("the request took over {} s to arrive", sending_time.count()),
                             .remedy = "send it all at once"});
  }
  return fault_reply(status, {.problem = "the request is not HTTP that this server reads", .remedy = "see docs/app.md"});
}

}  // namespace

HttpReply fault_reply(int status, const Fault& fault) {
  return {status, json_text({{"error", InputError(fault).what()},
                             {"file", fault.file},
                             {"key", fault.key},
                             {"value", fault.value},
                             {"problem", fault.problem},
                             {"remedy", fault.remedy}},
                            -1) +
                      "\n"};
}

class HttpServer::Listener final : public httplib::Server {
 public:
  Listener(int wanted_port, std::chrono::seconds sending_time, HttpServer::Handler handler)
      : sending_time_(sending_time), handler_(std::move(handler)) {
    add_handlers();
    take_port(wanted_port);
    thread_ = std::jthread([this] { listen_after_bind(); });
    while (!is_running()) std::this_thread::yield();  // until then, `stop` would be lost
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() override {
    stopping_ = true;
    stop();
    thread_.join();
  }

  int port() const { return port_; }

 private:
  void take_port(int wanted) {
    // The library's own choice, SO_REUSEPORT, would let two servers share a port without a word.
    set_socket_options([](socket_t descriptor) {
      const int yes = 1;
      setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    set_tcp_nodelay(true);
    port_ = wanted == 0 ? bind_to_any_port(loopback) : bind_to_port(loopback, wanted) ? wanted : -1;
    if (port_ < 0) {
      refuse("--port", std::to_string(wanted),
             errno == EADDRINUSE ? "another program is using this port"
                                 : fmt::format("it cannot be listened on ({})", std::strerror(errno)),
             "choose another, or use --port 0 for any that is free");
    }
    ::listen(svr_sock_, SOMAXCONN);  // the library lets only five clients wait
  }

  void add_handlers() {
    new_task_queue = [] { return new httplib::ThreadPool(most_connections); };
    set_default_headers({{"Content-Security-Policy", content_policy},
                         {"X-Content-Type-Options", "nosniff"},
                         {"Cross-Origin-Resource-Policy", "same-origin"},
                         {"Cache-Control", "no-store"}});
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      if (std::optional<HttpReply> refusal = refusal_of_head(request, port_)) {
        send_reply(std::move(*refusal), response);
      } else if (request.method != "POST") {
        answer(request, response);
      } else {
        return HandlerResponse::Unhandled;  // its body is read next
      }
      return HandlerResponse::Handled;
    });
    Post(R"([\s\S]*)", [this](const httplib::Request& request, httplib::Response& response) { answer(request, response); });
    set_error_handler(httplib::Server::Handler([this](const httplib::Request& /*request*/, httplib::Response& response) {
      if (response.body.empty()) send_reply(unread_reply(response.status, sending_time_), response);
    }));
  }

  void answer(const httplib::Request& request, httplib::Response& response) const {
    HttpRequest own{request.method == "HEAD" ? "GET" : request.method, request.path, request.params, request.body};
    for (const auto& [name, part] : request.files) own.parts[name] = part.content;
    own.abandoned = [connection = this_connection] { return connection->abandoned(); };
    send_reply(handler_(std::move(own)), response);
  }

  bool process_and_close_socket(socket_t descriptor) override {
    Connection connection(descriptor, sending_time_, stopping_);
    this_connection = &connection;
    bool closed = false;
    const bool answered = process_request(connection, true, closed, keep_request_plain);
    this_connection = nullptr;
    return answered;
  }

  std::chrono::seconds sending_time_;
  HttpServer::Handler handler_;
  int port_ = 0;
  std::atomic<bool> stopping_ = false;
  std::jthread thread_;
};

HttpServer::HttpServer(int port, std::chrono::seconds sending_time, Handler handler)
    : listener_(std::make_unique<Listener>(port, sending_time, std::move(handler))) {}

HttpServer::~HttpServer() = default;

int HttpServer::port() const { return listener_->port(); }

}  // namespace rackcast::serve
