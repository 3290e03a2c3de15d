#include "scenarios/import/shell/syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "scenarios/keys/text.hpp"

namespace rackcast::shell {
namespace {

constexpr const char* check_syntax = "check the script with bash -n";

char letter_at(TextView text, std::size_t at) { return at < text.size() ? text[at].c : '\0'; }

std::size_t end_of_line(TextView text, std::size_t at) {
  while (at < text.size() && text[at].c != '\n') ++at;
  return at;
}

class Parser {
 public:
  Parser(TextView text, Ledger& ledger) : text_(text), ledger_(ledger) {}

  Node script() {
    Node all = list({});
    if (at_ < text_.size()) unexpected();
    return all;
  }

  std::vector<Text> elements() {
    std::vector<Text> all;
    for (skip_lines(); at_ < text_.size(); skip_lines()) {
      Text next = word();
      if (next.empty()) ++at_;
      if (!next.empty()) all.push_back(std::move(next));
    }
    return all;
  }

 private:
  using Keywords = std::initializer_list<std::string_view>;

  char peek(std::size_t ahead = 0) const { return letter_at(text_, at_ + ahead); }
  Letter here() const { return text_.empty() ? Letter{} : text_[std::min(at_, text_.size() - 1)]; }
  static bool ends_word(char c) { return c == '\0' || scan::is_space(c) || scan::contains(";&|<>()", {&c, 1}); }

  bool sees(std::string_view sign) const {
    for (std::size_t index = 0; index < sign.size(); ++index) {
      if (peek(index) != sign[index]) return false;
    }
    return true;
  }
  bool sees_keyword(std::string_view name) const { return sees(name) && ends_word(peek(name.size())); }
  bool take(std::string_view sign) {
    skip_blanks();
    const bool found = sees(sign);
    if (found) at_ += sign.size();
    return found;
  }
  bool take_keyword(std::string_view name) {
    skip_blanks();
    return sees_keyword(name) && take(name);
  }
  void expect(std::string_view name, const Node& opened) {
    skip_lines();
    if (!take(name)) ledger_.reject(opened.at, fmt::format("this block lacks its `{}`", name), check_syntax);
  }
  [[noreturn]] void unexpected() const {
    const std::string rest = plain(text_.subspan(at_, end_of_line(text_, at_) - at_));
    ledger_.reject(here(), fmt::format("`{}` is out of place in a script", scan::excerpt(rest, 20)), check_syntax);
  }

  // Blanks after a backslash are a slip of editors and of pasting: the line was meant to go on.
  std::size_t continuation() const {
    if (peek() != '\\') return 0;
    std::size_t length = 1;
    while (peek(length) == ' ' || peek(length) == '\t') ++length;
    return peek(length) == '\n' || peek(length) == '\0' ? length + 1 : 0;
  }

  void skip_blanks() {
    while (at_ < text_.size()) {
      if (const std::size_t length = continuation(); length > 0) {
        at_ = std::min(at_ + length, text_.size());
      } else if (peek() == '#') {
        at_ = end_of_line(text_, at_);
      } else if (peek() != '\n' && (peek() == '\0' || scan::is_space(peek()))) {
        ++at_;
      } else {
        return;
      }
    }
  }

  void skip_lines() {
    for (skip_blanks(); peek() == '\n'; skip_blanks()) at_ = std::max(at_ + 1, after_documents_);
  }

  Text word() {
    skip_blanks();
    const std::size_t start = at_;
    while (at_ < text_.size()) {
      const bool bracket = peek() == '(' && at_ > start && scan::contains("=<>@?*+!", {&text_[at_ - 1].c, 1});
      const bool process = (peek() == '<' || peek() == '>') && peek(1) == '(';
      if ((ends_word(peek()) && !bracket && !process) || continuation() > 2) break;
      at_ = end_of_construct(text_, at_, ledger_);
    }
    const TextView found = text_.subspan(start, at_ - start);
    return {found.begin(), found.end()};
  }

  Node list(Keywords ends) {
    const Ledger::Level level(ledger_, here());
    Node all{Node::sequence, here()};
    for (skip_lines(); at_ < text_.size(); skip_lines()) {
      if (sees(";;") || sees(";&") || peek() == ')') break;
      if (std::ranges::any_of(ends, [&](std::string_view name) { return sees_keyword(name); })) break;
      if (take(";") || take("&")) continue;
      const std::size_t start = at_;
      all.parts.push_back(chain());
      if (at_ == start) unexpected();
    }
    return all;
  }

  Node chain() {
    Node all{Node::chain, here()};
    all.parts.push_back(pipeline());
    for (skip_blanks(); sees("&&") || sees("||"); skip_blanks()) {
      all.words.push_back({here()});
      at_ += 2;
      skip_lines();
      all.parts.push_back(pipeline());
    }
    return all.parts.size() == 1 ? std::move(all.parts[0]) : std::move(all);
  }

  Node pipeline() {
    Node all{take_keyword("!") ? Node::negation : Node::sequence, here()};
    all.parts.push_back(command());
    for (skip_blanks(); peek() == '|' && peek(1) != '|'; skip_blanks()) {
      at_ += peek(1) == '&' ? 2 : 1;
      skip_lines();
      all.parts.push_back(command());
    }
    return all.kind == Node::sequence && all.parts.size() == 1 ? std::move(all.parts[0]) : std::move(all);
  }

  Node command() {
    skip_blanks();
    Node node{Node::simple, here()};
    if (take_keyword("if")) {
      read_branches(node);
    } else if (take_keyword("case")) {
      read_cases(node);
    } else if (take_keyword("for") || take_keyword("select")) {
      read_each(node);
    } else if (take_keyword("while") || take_keyword("until")) {
      node.kind = Node::loop;
      node.parts.push_back(list({"do"}));
      read_body(node);
    } else if (take_keyword("function")) {
      node.words.push_back(word());
      read_function(node);
    } else if (sees("((")) {
      node.kind = Node::calculation;
      node.words.push_back(bracketed());
    } else if (sees_keyword("{") || peek() == '(') {
      const char* closing = text_[at_++].c == '{' ? "}" : ")";
      node.kind = Node::sequence;
      node.parts.push_back(list({closing}));
      expect(closing, node);
    } else {
      read_simple(node);
    }
    while (read_redirection(node)) {
    }
    return node;
  }

  Text bracketed() {
    const std::size_t start = at_;
    at_ = end_of_construct(text_, at_, ledger_);
    const TextView found = text_.subspan(start, at_ - start);
    return {found.begin(), found.end()};
  }

  void read_branches(Node& node) {
    node.kind = Node::branches;
    for (bool more = true; more; more = take_keyword("elif")) {
      node.parts.push_back(list({"then"}));
      expect("then", node);
      node.parts.push_back(list({"elif", "else", "fi"}));
    }
    if (take_keyword("else")) node.parts.push_back(list({"fi"}));
    expect("fi", node);
  }

  void read_cases(Node& node) {
    node.kind = Node::cases;
    node.words.push_back(word());
    expect("in", node);
    for (skip_lines(); at_ < text_.size() && !sees_keyword("esac"); skip_lines()) {
      take("(");
      std::vector<Text> patterns{word()};
      while (take("|")) patterns.push_back(word());
      expect(")", node);
      node.parts.push_back(list({"esac"}));
      node.parts.back().words = std::move(patterns);
      while (take(";") || take("&")) {
      }
    }
    expect("esac", node);
  }

  void read_each(Node& node) {
    node.kind = Node::each;
    skip_blanks();
    node.words.push_back(sees("((") ? bracketed() : word());
    if (take_keyword("in")) {
      for (Text value = word(); !value.empty(); value = word()) node.words.push_back(std::move(value));
    }
    take(";");
    read_body(node);
  }

  void read_body(Node& node) {
    expect("do", node);
    node.parts.push_back(list({"done"}));
    expect("done", node);
  }

  void read_function(Node& node) {
    const Ledger::Level level(ledger_, node.at);
    if (take("(")) expect(")", node);
    node.kind = Node::function;
    skip_lines();
    node.parts.push_back(command());
  }

  void read_simple(Node& node) {
    const bool test = sees_keyword("[[");
    while (true) {
      if (test) skip_lines();
      if (!test && read_redirection(node)) continue;
      Text next = word();
      if (test && next.empty() && at_ < text_.size()) {  // an operator
        next.push_back(text_[at_++]);
        if (sees(plain(next)) && (peek() == '&' || peek() == '|')) next.push_back(text_[at_++]);
      }
      if (next.empty()) break;
      node.words.push_back(std::move(next));
      if (test && plain(node.words.back()) == "]]") return;
    }
    if (node.words.size() == 1 && peek() == '(') read_function(node);
  }

  bool read_redirection(Node& node) {
    skip_blanks();
    const std::size_t before = scan::is_digit(peek()) || peek() == '&' ? 1 : 0;
    if ((peek(before) != '<' && peek(before) != '>') || peek(before + 1) == '(') return false;
    at_ += before;
    if (sees("<<") && !sees("<<<")) {
      at_ += peek(2) == '-' ? 3 : 2;
      read_here_document(node);
      return true;
    }
    const bool output = before == 0 && peek() == '>' && peek(1) != '&';
    while (peek() == '<' || peek() == '>' || peek() == '&') ++at_;
    Text target = word();
    if (output) node.output = std::move(target);
    return true;
  }

  void read_here_document(Node& node) {
    std::string tag = plain(word());
    node.here_is_literal = std::erase_if(tag, [](char c) { return c == '\'' || c == '"' || c == '\\'; }) > 0;
    std::size_t start = end_of_line(text_, at_);
    while (start < text_.size() && text_[start - 1].c == '\\') start = end_of_line(text_, start + 1);
    ledger_.spend(start - at_);
    start = std::min(std::max(start + 1, after_documents_), text_.size());
    std::size_t line = start;
    while (line < text_.size() && scan::trim(plain(text_.subspan(line, end_of_line(text_, line) - line))) != tag) {
      line = std::min(end_of_line(text_, line) + 1, text_.size());
    }
    const TextView body = text_.subspan(start, line - start);
    node.here.emplace(body.begin(), body.end());
    after_documents_ = end_of_line(text_, line);
  }

  TextView text_;
  Ledger& ledger_;
  std::size_t at_ = 0;
  std::size_t after_documents_ = 0;  // where the script goes on after this line's here-documents
};

}  // namespace

std::size_t end_of_construct(TextView text, std::size_t at, Ledger& ledger) {
  const char first = text[at].c;
  if (first == '\\') return std::min(at + 2, text.size());
  const bool substitution =
      first == '$' && std::string_view("({[").find(letter_at(text, at + 1)) != std::string_view::npos;
  const char opening = substitution ? text[at + 1].c : first;
  if (!substitution && !scan::contains("'\"`(", {&first, 1})) return at + 1;
  const char closing = opening == '(' ? ')' : opening == '{' ? '}' : opening == '[' ? ']' : opening;
  const Ledger::Level level(ledger, text[at]);
  for (std::size_t next = at + (substitution ? 2 : 1); next < text.size();) {
    const char c = text[next].c;
    if (c == closing) return next + 1;
    const bool quoted = opening == '"' || opening == '`';
    const bool inert =
        opening == '\'' || (quoted && (c == '\'' || c == '(' || c == '"')) || (opening == '{' && c == '(');
    const bool comment = opening == '(' && c == '#' && scan::is_space(text[next - 1].c);
    next = comment ? end_of_line(text, next) : inert ? next + 1 : end_of_construct(text, next, ledger);
  }
  ledger.reject(text[at], fmt::format("this {} is never closed", opening), check_syntax);
}

std::size_t name_length(TextView text) {
  std::size_t length = 0;
  for (; length < text.size(); ++length) {
    const char c = text[length].c;
    if (!scan::is_letter(c) && c != '_' && (length == 0 || !scan::is_digit(c))) break;
  }
  return length;
}

Node parse_script(TextView text, Ledger& ledger) { return Parser(text, ledger).script(); }

std::vector<Text> parse_elements(TextView text, Ledger& ledger) { return Parser(text, ledger).elements(); }

}  // namespace rackcast::shell
