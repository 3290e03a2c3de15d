#include "tools/serve/http/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>
#include <optional>
#include <utility>

#include "scenarios/keys/text.hpp"

// Beast is all headers. An HTTP library that links OpenSSL would add 4 ms to the start of every command.

namespace rackcast::serve {
namespace {

namespace http = boost::beast::http;
using Parser = http::request_parser<http::string_body>;

constexpr std::size_t largest_head = 65'536;
constexpr std::string_view standing_headers =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Cache-Control: no-store\r\n"
    "Connection: close\r\n";

std::string text_of(boost::beast::string_view view) { return {view.data(), view.size()}; }

// Any port will do, since an SSH tunnel may change it. A site that points its own name at us fails by the name.
bool names_this_machine(std::string_view host) {
  const std::string name = scan::lower(scan::take_until(host, ':'));
  return (name == "127.0.0.1" || name == "localhost") && std::ranges::all_of(host, scan::is_digit);
}

std::optional<HttpReply> refusal_of_sender(const http::fields& head, int port) {
  const std::string host = text_of(head[http::field::host]);
  if (head.count(http::field::host) != 1 || !names_this_machine(host)) {
    return fault_reply(403, {"", "Host", scan::excerpt(host), "this server answers only to its own address",
                             fmt::format("use http://127.0.0.1:{}", port)});
  }
  for (const auto& field : head) {
    if (field.name() != http::field::origin || text_of(field.value()) == "http://" + host) continue;
    const std::string origin = text_of(field.value());
    if (origin == fmt::format("http://127.0.0.1:{}", port) || origin == fmt::format("http://localhost:{}", port))
      continue;
    return fault_reply(403, {"", "Origin", scan::excerpt(origin), "pages of other sites may not use this server",
                             "call it from its own page, or from a program"});
  }
  return std::nullopt;
}

HttpReply unreadable(const boost::beast::error_code& error) {
  if (error == http::error::body_limit) {
    return fault_reply(413, {.problem = fmt::format("the request is larger than {} MiB", largest_request >> 20),
                             .remedy = "put large files in the folder that Rackcast serves, and name them"});
  }
  return fault_reply(error == http::error::header_limit ? 431 : 400,
                     {.problem = fmt::format("the request cannot be read as HTTP ({})", error.message()),
                      .remedy = "send it with an HTTP client, such as curl"});
}

// Reads until the parser has the head, or after that the whole request. Returns the refusal where it cannot.
std::optional<HttpReply> read_part(Connection& connection, Parser& parser, std::string& unread) {
  const bool wants_head = !parser.is_header_done();
  for (bool starved = unread.empty(); !(wants_head ? parser.is_header_done() : parser.is_done());) {
    if (starved && unread.size() > largest_head) return unreadable(http::error::header_limit);
    if (starved && !connection.receive(unread)) {
      if (!connection.is_late()) return unreadable(http::error::partial_message);
      return fault_reply(
          408, {.problem = fmt::format("the request took over {} s to arrive", connection.sending_time().count()),
                .remedy = "send it all at once"});
    }
    boost::beast::error_code error;
    unread.erase(0, parser.put(boost::asio::const_buffer(unread.data(), unread.size()), error));
    if (error && error != http::error::need_more) return unreadable(error);
    starved = error || unread.empty();
  }
  return std::nullopt;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char* const digits = text.data() + 1;
    unsigned char byte = 0;
    const bool escaped =
        text[0] == '%' && text.size() > 2 && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += escaped ? static_cast<char>(byte) : text[0] == '+' ? ' ' : text[0];
    if (escaped) text.remove_prefix(2);
  }
  return plain;
}

HttpRequest request_of(Parser::value_type message, Connection& connection) {
  const std::string target = text_of(message.target());
  std::string_view query = target;
  HttpRequest request{.method = message.method() == http::verb::head ? "GET" : text_of(message.method_string()),
                      .path = std::string(scan::take_until(query, '?')),
                      .body = std::move(message.body()),
                      .abandoned = [&connection] { return connection.abandoned(); }};
  while (!query.empty()) {
    std::string_view pair = scan::take_until(query, '&');
    const std::string_view name = scan::take_until(pair, '=');
    if (!name.empty()) request.query.emplace(percent_decoded(name), percent_decoded(pair));
  }
  return request;
}

// A reply in pieces has no length: it ends where the connection does.
void send_reply(Connection& connection, const HttpReply& reply, bool with_body = true) {
  connection.send(fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}{}\r\n", reply.status,
                              text_of(http::obsolete_reason(static_cast<http::status>(reply.status))), reply.type,
                              reply.pieces ? "" : fmt::format("Content-Length: {}\r\n", reply.body.size()),
                              standing_headers));
  if (!with_body) return;
  connection.send(reply.body);
  if (reply.pieces) reply.pieces([&connection](std::string_view piece) { connection.send(piece); });
}

}  // namespace

void exchange(Connection& connection, int port, const HttpHandler& handler) {
  std::string unread;
  if (!connection.receive(unread)) return;  // browsers open connections that they may never use
  Parser parser;
  parser.header_limit(largest_head);
  parser.body_limit(largest_request);
  std::optional<HttpReply> refusal = read_part(connection, parser, unread);
  if (!refusal) refusal = refusal_of_sender(parser.get(), port);
  if (!refusal && parser.get()[http::field::expect] == "100-continue") connection.send("HTTP/1.1 100 Continue\r\n\r\n");
  if (!refusal) refusal = read_part(connection, parser, unread);
  if (refusal) return send_reply(connection, *refusal);
  const bool with_body = parser.get().method() != http::verb::head;
  send_reply(connection, handler(request_of(parser.release(), connection)), with_body);
}

}  // namespace rackcast::serve
