#include "scenarios/import/shell/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "scenarios/import/shell/conditions.hpp"
#include "scenarios/import/shell/syntax.hpp"
#include "scenarios/import/shell/variables.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::shell {
namespace {

bool is_among(std::string_view name, std::string_view names) {
  return std::ranges::count(scan::words(names), name) > 0;
}

bool is_shell(const std::string& word) { return is_among(word.substr(word.rfind('/') + 1), "bash sh zsh"); }

// The NAME of NAME=VALUE; empty for any other word.
std::string assigned_name(TextView word) {
  const std::size_t length = name_length(word);
  return length < word.size() && word[length].c == '=' ? plain(word.first(length)) : "";
}

bool is_argument(const std::pair<const std::string, Text>& variable) { return variable.first < "A"; }

// The words of a condition, as written.
std::string written_words(const Node& node) {
  std::string text;
  for (const Text& word : node.words) text += plain(word) + " ";
  for (const Node& part : node.parts) text += written_words(part);
  return text;
}

// Follows the script once. Where a branch cannot be decided, it takes every way and merges what they leave.
class Follower {
 public:
  explicit Follower(const Surroundings& surroundings) : surroundings_(surroundings), variables_(ledger_) {}

  Script follow(std::string_view text, const std::string& file) {
    const Text source = ledger_.open(text, file);
    for (const auto& [name, value] : surroundings_.variables) {
      variables_.values[name] = letters(value, {});
      exported_.insert(name);
    }
    run_text(source);
    for (const auto& [name, value] : variables_.values) {
      if (!scan::trim(plain(value)).starts_with("--")) continue;
      for (const Text& field : variables_.fields(letters("${" + name + "[@]}", {}))) {
        script_.unused_flags.push_back(ledger_.word(field));
      }
    }
    return std::move(script_);
  }

 private:
  enum class Flow { on, returned, exited };
  using Way = std::function<void()>;

  // Functions point into the trees, so those are kept.
  void run_text(TextView text) { run(trees_.emplace_back(parse_script(text, ledger_))); }

  Truth run(const Node& node) {
    if (flow_ != Flow::on) return true;
    const Ledger::Level level(ledger_, node.at);
    ledger_.spend(16);
    Truth last = true;
    switch (node.kind) {
      case Node::simple:
        return run_simple(node);
      case Node::sequence:
      case Node::negation:
        for (const Node& part : node.parts) last = run(part);
        return node.kind == Node::negation ? opposite(last) : last;
      case Node::chain:
        return run_chain(node);
      case Node::calculation:
        return run_calculation(node.words[0]);
      case Node::branches:
        run_branches(node);
        break;
      case Node::cases:
        run_cases(node);
        break;
      case Node::each:
        run_each(node);
        break;
      case Node::loop:
        run_loop(node);
        break;
      case Node::function:
        functions_[plain(node.words[0])] = node.parts.data();
        break;
    }
    return true;
  }

  // A way that ends the script, such as a check of its arguments, is not the one that trains.
  void take_any(const std::vector<Way>& ways, const Node& node) {
    const Letter why = ledger_.unknown(
        node.at, fmt::format("it hangs on the branch at {}, which only running would decide", ledger_.place(node.at)));
    const Variables before = variables_;
    std::optional<Variables> after;
    Flow ended = Flow::exited;
    for (const Way& way : ways) {
      ledger_.spend(before.size());
      variables_ = before;
      way();
      const Flow flow = std::exchange(flow_, Flow::on);
      if (flow == Flow::exited) continue;
      ended = std::min(ended, flow);
      if (after) after->merge(variables_, why);
      if (!after) after = variables_;
    }
    if (after) variables_ = *after;
    flow_ = ended;
  }

  Way way_of(const Node* body) {
    return [this, body] {
      if (body != nullptr) run(*body);
    };
  }

  Truth run_chain(const Node& node) {
    Truth truth = run(node.parts[0]);
    for (std::size_t index = 1; index < node.parts.size(); ++index) {
      const bool needs_success = node.words[index - 1][0].c == '&';
      if (truth == !needs_success) continue;
      Truth next;
      const Way way = [&] { next = run(node.parts[index]); };
      truth || (needs_success && fills_default(node.parts[0], node.parts[index]))
          ? way()
          : take_any({way, way_of(nullptr)}, node);
      truth = (needs_success ? both : either)(truth, next);
    }
    return truth;
  }

  // `if [ -z "$X" ]; then X=4; fi` is the long way to write ${X:=4}.
  bool fills_default(const Node& condition, const Node& body) const {
    std::string text = written_words(condition);
    std::erase_if(text, [](char c) { return scan::contains("[]\"${}", {&c, 1}); });
    const auto words = scan::words(text);
    if (words.size() != 2 || words[0] != "-z" || variables_.values.contains(std::string(words[1]))) return false;
    return scan::contains(" " + written_words(body), fmt::format(" {}=", words[1]));
  }

  void run_branches(const Node& node) {
    std::vector<Way> ways;
    const Node* otherwise = node.parts.size() % 2 == 1 ? &node.parts.back() : nullptr;
    for (std::size_t index = 0; index + 1 < node.parts.size(); index += 2) {
      const Node* body = &node.parts[index + 1];
      const Truth truth = fills_default(node.parts[index], *body) ? Truth(true) : run(node.parts[index]);
      if (!truth) ways.push_back(way_of(body));
      if (truth != true) continue;
      otherwise = body;
      break;
    }
    ways.push_back(way_of(otherwise));
    ways.size() == 1 ? ways[0]() : take_any(ways, node);
  }

  void run_cases(const Node& node) {
    const Text subject = variables_.whole(node.words[0]);
    std::vector<Way> ways;
    const Node* otherwise = nullptr;
    for (const Node& arm : node.parts) {
      Truth truth = false;
      for (const Text& pattern : arm.words) truth = either(truth, matches(subject, variables_.whole(pattern)));
      if (!truth) ways.push_back(way_of(&arm));
      if (truth != true) continue;
      otherwise = &arm;
      break;
    }
    ways.push_back(way_of(otherwise));
    ways.size() == 1 ? ways[0]() : take_any(ways, node);
  }

  // A loop over options that nobody gives leaves the defaults above it, as ${1:-default} does.
  bool reads_no_options(const std::string& written) const {
    const auto given = variables_.values.find("@");
    return (given == variables_.values.end() || given->second.empty()) &&
           std::ranges::any_of(scan::words("$# $@ $* getopts"),
                               [&](std::string_view it) { return scan::contains(written, it); });
  }

  void run_each(const Node& node) {
    const bool counts = !node.words[0].empty() && node.words[0][0].c == '(';
    if (!counts && reads_no_options(node.words.size() > 1 ? plain(node.words[1]) : "$@")) return;
    const std::vector<Text> values = expanded(std::span(node.words).subspan(1));
    const std::string name = plain(node.words[0]);
    if (values.size() == 1 && unsure(values[0]) == nullptr) {
      variables_.values[name] = values[0];
      run(node.parts[0]);
      return;
    }
    variables_.values[name] = {ledger_.unknown(node.at, fmt::format("${} changes in a loop", scan::excerpt(name)))};
    take_any({way_of(node.parts.data()), way_of(nullptr)}, node);
  }

  void run_loop(const Node& node) {
    if (reads_no_options(written_words(node.parts[0]))) return;
    // Each round would see other arguments.
    const Way round = [&] {
      std::erase_if(variables_.values, is_argument);
      run(node.parts[1]);
    };
    take_any({round, way_of(nullptr)}, node);
  }

  Truth run_calculation(TextView text) {
    while (!text.empty() && (text[0].c == ' ' || (text[0].c == '(' && text.back().c == ')'))) {
      const bool wraps = text[0].c == '(' && end_of_construct(text, 0, ledger_) == text.size();
      if (text[0].c == '(' && !wraps) break;
      text = text.subspan(1, text.size() - (wraps ? 2 : 1));
    }
    const std::size_t length = name_length(text);
    const std::string rest = plain(text.subspan(length));
    const std::size_t sign = rest.find_first_not_of(' ');
    if (length > 0 && sign != std::string::npos) {
      const std::string name = plain(text.first(length));
      const std::string two = rest.substr(sign, 2);
      if (two[0] == '=' && two != "==") {
        variables_.values[name] = variables_.calculated(text.subspan(length + sign + 1));
        return true;
      }
      if (is_among(two, "++ -- += -= *= /=")) {
        variables_.values[name] = {ledger_.unknown(text[0], fmt::format("${} is changed in place", name))};
        return true;
      }
    }
    const Text value = variables_.calculated(text);
    return unsure(value) != nullptr ? std::nullopt : Truth(plain(value) != "0");
  }

  std::vector<Text> expanded(std::span<const Text> words) {
    std::vector<Text> all;
    for (const Text& word : words) std::ranges::move(variables_.fields(word), std::back_inserter(all));
    return all;
  }

  Truth run_simple(const Node& node) {
    std::span<const Text> words = node.words;
    const std::string head = words.empty() ? "" : plain(words[0]);
    if (is_among(head, "export declare typeset local readonly")) {
      for (const Text& word : words.subspan(1)) {
        variables_.assign(word);
        if (head == "export" || plain(words[1]) == "-x")
          exported_.insert(plain(TextView(word).first(name_length(word))));
      }
      return true;
    }
    if (is_among(head, "[ [[ test")) {
      std::vector<Text> operands;
      for (const Text& word : words.subspan(1)) operands.push_back(variables_.whole(word));
      if (head != "test" && !operands.empty()) operands.pop_back();
      return test_holds(operands);
    }
    const auto command = std::ranges::find_if(words, [](const Text& word) { return assigned_name(word).empty(); });
    if (command != words.begin() && command != words.end() && !scan::contains(plain(*command), "+=")) {
      return run_with_environment(node, {words.begin(), command}, expanded({command, words.end()}));
    }
    while (!words.empty() && variables_.assign(words[0])) words = words.subspan(1);
    return run_fields(node, expanded(words));
  }

  Truth run_fields(const Node& node, const std::vector<Text>& fields) {
    if (node.here) keep_document(node, fields);
    return fields.empty() ? Truth(true) : run_command(fields);
  }

  // Assignments before a command last only as long as it does.
  Truth run_with_environment(const Node& node, std::span<const Text> assignments, const std::vector<Text>& fields) {
    ledger_.spend(variables_.size() + 4 * exported_.size());
    const Variables before = variables_;
    const std::set<std::string> exported = exported_;
    for (const Text& word : assignments) {
      variables_.assign(word);
      exported_.insert(assigned_name(word));
    }
    const Truth truth = run_fields(node, fields);
    for (const Text& word : assignments) {
      const std::string name = assigned_name(word);
      variables_.values.erase(name);
      if (before.values.contains(name)) variables_.values[name] = before.values.at(name);
      if (!exported.contains(name)) exported_.erase(name);
    }
    return truth;
  }

  void keep_document(const Node& node, const std::vector<Text>& fields) {
    const Text body = node.here_is_literal ? *node.here : variables_.document(*node.here);
    const std::string text = plain(body);
    const auto runs_it = [](const Text& field) { return is_shell(plain(field)) || plain(field) == "sbatch"; };
    if (text.starts_with("#!/bin/bash") || std::ranges::any_of(fields, runs_it)) {
      run_apart(body);
    } else if (!node.output.empty()) {
      script_.written[plain(variables_.whole(node.output))] = text;
    }
  }

  void run_apart(TextView text) {
    ledger_.spend(variables_.size());
    const Variables before = variables_;
    run_text(text);
    variables_ = before;
    flow_ = Flow::on;
  }

  Truth run_command(const std::vector<Text>& fields) {
    const std::string name = plain(fields[0]);
    const std::span<const Text> arguments = std::span(fields).subspan(1);
    if (const auto function = functions_.find(name); function != functions_.end()) {
      return call(*function->second, arguments);
    }
    if (name == "false") return false;
    if (name == "exit" || name == "return") flow_ = name == "exit" ? Flow::exited : Flow::returned;
    if (name == "shift") shift(arguments.empty() ? 1 : scan::integer(plain(arguments[0])).value_or(-1), fields[0][0]);
    if (name == "set" && !arguments.empty()) {
      const std::string option = plain(arguments[0]);
      if (option == "--") set_arguments(arguments.subspan(1), fields[0][0]);
      if (!option.starts_with("--") && scan::contains(option, "a")) exports_all_ = option.starts_with('-');
    }
    if (name == "eval") run_text(joined_by(arguments, ' '));
    if ((name == "source" || name == ".") && !arguments.empty()) run_file(plain(arguments[0]));
    for (const Text& argument : arguments) {
      if (name == "unset") variables_.values.erase(plain(argument));
      if (name == "let") run_calculation(argument);
      if (name != "read") continue;
      variables_.values[plain(argument)] = {ledger_.unknown(fields[0][0], "it is read while the script runs")};
    }
    if (is_among(name,
                 "true : shift exit return eval source . unset let read echo printf cd set mkdir module conda cat")) {
      return true;
    }
    keep_command(fields);
    return std::nullopt;
  }

  static Text joined_by(std::span<const Text> fields, char between) {
    Text all;
    for (const Text& field : fields) {
      if (!all.empty()) all.push_back({between});
      all.insert(all.end(), field.begin(), field.end());
    }
    return all;
  }

  void set_arguments(std::span<const Text> arguments, const Letter& place) {
    ledger_.spend(variables_.values.size() + 16 * arguments.size());
    std::erase_if(variables_.values, is_argument);
    // `main "$@"` hands on the script's own, which nobody gives.
    if (arguments.size() == 1 && arguments[0].size() == 1 && ledger_.reason(arguments[0][0]).starts_with("$@ ")) return;
    variables_.values["@"] = joined_by(arguments, field_break);
    variables_.values["#"] = letters(std::to_string(arguments.size()), place);
    for (std::size_t at = 0; at < arguments.size(); ++at) variables_.values[std::to_string(at + 1)] = arguments[at];
  }

  void shift(std::int64_t count, const Letter& place) {
    const auto all = variables_.values.find("@");
    if (all == variables_.values.end()) return;
    ledger_.spend(all->second.size());
    const std::vector<Text> arguments = split_fields(all->second);
    if (count < 0 || unsure(all->second) != nullptr) {
      std::erase_if(variables_.values, is_argument);
    } else if (count <= std::ssize(arguments)) {
      set_arguments(std::span(arguments).subspan(static_cast<std::size_t>(count)), place);
    }
  }

  Truth call(const Node& body, std::span<const Text> arguments) {
    std::map<std::string, Text> outer;
    std::ranges::copy_if(variables_.values, std::inserter(outer, outer.end()), is_argument);
    set_arguments(arguments, body.at);
    run(body);
    if (flow_ == Flow::returned) flow_ = Flow::on;
    std::erase_if(variables_.values, is_argument);
    variables_.values.merge(outer);
    return std::nullopt;
  }

  void run_file(const std::string& path) {
    const std::optional<std::string> text = surroundings_.source ? surroundings_.source(path) : std::nullopt;
    if (!text) return;
    run_text(ledger_.open(*text, path.substr(path.rfind('/') + 1)));
    if (flow_ == Flow::returned) flow_ = Flow::on;
  }

  // The script at `fields[at]` sees what is exported, what `env` or a container is given, and its arguments.
  void start_script(const std::string& text, std::span<const Text> fields, std::size_t at) {
    ledger_.spend(variables_.size());
    const Variables before = variables_;
    std::erase_if(variables_.values, [&](const auto& it) { return !exports_all_ && !exported_.contains(it.first); });
    for (const Text& field : fields.first(at)) {
      const std::string name = assigned_name(field);
      if (!name.empty()) variables_.values[name] = {field.begin() + std::ssize(name) + 1, field.end()};
    }
    set_arguments(fields.subspan(at + 1), fields[at][0]);
    const std::string path = plain(fields[at]);
    run_text(ledger_.open(text, path.substr(path.rfind('/') + 1)));
    variables_ = before;
    flow_ = Flow::on;
  }

  // A script that is submitted has another allocation, so it is not followed.
  std::optional<std::string> started_text(std::span<const Word> before, const std::string& word) const {
    const bool named = word.ends_with(".sh") || word.ends_with(".bash");
    const bool started = before.empty() || is_shell(before.back().text) ||
                         is_among(before[0].text, "srun env exec time nohup mpirun bash sh");
    return named && started && surroundings_.start ? surroundings_.start(word) : std::nullopt;
  }

  // In `srun ... bash -c "torchrun ..."` and `srun bash train.sh`, the inner commands follow the outer one's words.
  void keep_command(const std::vector<Text>& fields) {
    Command command{outer_words_, {}};
    for (std::size_t at = 0; at < fields.size(); ++at) {
      Word word = ledger_.word(fields[at]);
      ledger_.spend(16 + word.unknown.size() + word.doubt.size());
      const bool takes_text = word.text == "--wrap" || (word.text.starts_with('-') && word.text.ends_with('c') &&
                                                        std::ranges::any_of(command.words, is_shell, &Word::text));
      const auto own = command.words.begin() + std::ssize(outer_words_);
      const std::optional<std::string> script =
          word.text.ends_with("sh") ? started_text({own, command.words.end()}, word.text) : std::nullopt;
      if (script || (takes_text && word.text.size() <= 6 && at + 1 < fields.size())) {
        std::erase_if(command.words, [](const Word& each) { return is_shell(each.text); });
        std::swap(outer_words_, command.words);
        script ? start_script(*script, fields, at) : run_apart(fields[at + 1]);
        std::swap(outer_words_, command.words);
        return;
      }
      command.words.push_back(std::move(word));
    }
    ledger_.spend(16 * outer_words_.size());
    for (const std::string& name : surroundings_.wanted) {
      const auto found = variables_.values.find(name);
      if (found == variables_.values.end()) continue;
      ledger_.spend(16 + found->second.size());
      command.environment[name] = ledger_.word(found->second);
    }
    script_.commands.push_back(std::move(command));
  }

  const Surroundings& surroundings_;
  Ledger ledger_;
  Variables variables_;
  Flow flow_ = Flow::on;
  std::deque<Node> trees_;
  std::map<std::string, const Node*> functions_;
  std::set<std::string> exported_;
  bool exports_all_ = false;
  std::vector<Word> outer_words_;
  Script script_;
};

}  // namespace

Script read_script(std::string_view text, const std::string& file, const Surroundings& surroundings) {
  return Follower(surroundings).follow(text, file);
}

}  // namespace rackcast::shell
