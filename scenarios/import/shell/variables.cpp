#include "scenarios/import/shell/variables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/import/shell/arithmetic.hpp"
#include "scenarios/import/shell/syntax.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::shell {
namespace {

constexpr char quote_mark = '\x1e';  // keeps "" a field

void append(Text& to, TextView more) { to.insert(to.end(), more.begin(), more.end()); }

bool starts_with(TextView text, std::string_view sign) {
  return text.size() >= sign.size() && std::ranges::equal(text.first(sign.size()), sign, {}, &Letter::c);
}

Text joined(Text text) {
  std::erase_if(text, [](const Letter& letter) { return letter.c == quote_mark; });
  for (Letter& letter : text) {
    if (letter.c == field_break) letter.c = ' ';
  }
  return text;
}

bool is_gap(const Letter& letter) { return letter.c == field_break || scan::is_space(letter.c); }

// Each word with the gap before it.
std::vector<TextView> gapped_words(TextView text) {
  std::vector<TextView> words;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    while (end < text.size() && is_gap(text[end])) ++end;
    while (end < text.size() && !is_gap(text[end])) ++end;
    words.push_back(text.subspan(start, end - start));
  }
  return words;
}

bool same_letters(TextView a, TextView b) {
  return std::ranges::equal(a, b, [](const Letter& x, const Letter& y) { return x.c == y.c && x.state == y.state; });
}

Text either_text(TextView first, TextView second, const Letter& why) {
  const std::vector<TextView> a = gapped_words(first), b = gapped_words(second);
  const std::size_t shorter = std::min(a.size(), b.size());
  std::size_t head = 0, tail = 0;
  while (head < shorter && same_letters(a[head], b[head])) ++head;
  while (head + tail < shorter && same_letters(a[a.size() - 1 - tail], b[b.size() - 1 - tail])) ++tail;
  Text out;
  for (std::size_t index = 0; index < head; ++index) append(out, a[index]);
  for (const auto* words : {&a, &b}) {
    for (std::size_t index = head; index + tail < words->size(); ++index) {
      if (!out.empty() && !is_gap((*words)[index][0])) append(out, letters(" ", why));
      for (Letter letter : (*words)[index]) {
        if (letter.state == Letter::sure) letter = {letter.c, Letter::doubtful, letter.file, letter.line, why.reason};
        out.push_back(letter);
      }
    }
  }
  for (std::size_t index = a.size() - tail; index < a.size(); ++index) append(out, a[index]);
  return out;
}

}  // namespace

std::vector<Text> split_fields(TextView text) {
  std::vector<Text> all;
  bool open = false;
  for (const Letter& letter : text) {
    if (letter.c != field_break && !open) all.emplace_back();
    open = letter.c != field_break;
    if (open && letter.c != quote_mark) all.back().push_back(letter);
  }
  return all;
}

std::vector<Text> Variables::fields(TextView word) {
  Text out;
  expand(word, Quoting::none, true, out);
  return split_fields(out);
}

Text Variables::whole(TextView word) {
  Text out;
  expand(word, Quoting::none, false, out);
  return joined(std::move(out));
}

Text Variables::document(TextView text) {
  Text out;
  expand(text, Quoting::document, false, out);
  return joined(std::move(out));
}

void Variables::expand(TextView text, Quoting quoting, bool split, Text& out) {
  if (text.empty()) return;
  const Ledger::Level level(*ledger_, text[0]);
  ledger_->spend(text.size());
  for (std::size_t at = 0; at < text.size();) {
    const Letter& letter = text[at];
    if (letter.c == '\\' && at + 1 < text.size()) {
      const Letter& next = text[at + 1];
      if (quoting != Quoting::none && !scan::contains("$`\"\\\n", {&next.c, 1})) out.push_back(letter);
      if (next.c != '\n') out.push_back(next);
      at += 2;
    } else if (quoting == Quoting::none && (letter.c == '\'' || letter.c == '"')) {
      const std::size_t end = end_of_construct(text, at, *ledger_);
      const TextView inner = text.subspan(at + 1, end - at - 2);
      if (!plain(inner).ends_with("[@]}")) out.push_back({quote_mark});
      letter.c == '"' ? expand(inner, Quoting::soft, false, out) : append(out, inner);
      at = end;
    } else if (letter.c == '$' || letter.c == '`') {
      Text value;
      at = expand_dollar(text, at, value);
      ledger_->spend(value.size());
      for (Letter each : value) {
        if (split && scan::is_space(each.c)) each.c = field_break;
        out.push_back(each);
      }
    } else {
      out.push_back(text[at++]);
    }
  }
}

std::size_t Variables::expand_dollar(TextView text, std::size_t at, Text& value) {
  const TextView rest = text.subspan(at);
  if (const std::size_t length = end_of_construct(text, at, *ledger_) - at; length > 1) {
    const TextView all = rest.first(length);
    if (starts_with(all, "${")) {
      value = braced(all);
    } else if (starts_with(all, "$((")) {
      value = calculated(all.subspan(1));
    } else if (starts_with(all, "$[")) {
      value = calculated(all.subspan(2, length - 3));
    } else if (!starts_with(all, "`#")) {  // that is how a comment stands among continued lines
      value = {ledger_->unknown(all[0], scan::excerpt(plain(all), 40) + " is the output of a command")};
    }
    return at + length;
  }
  std::size_t length = name_length(rest.subspan(1));
  if (length == 0 && rest.size() > 1 && scan::contains("0123456789@*#?$!", {&rest[1].c, 1})) length = 1;
  if (length == 0) {
    value = {rest[0]};
    return at + 1;
  }
  const std::string name = plain(rest.subspan(1, length));
  std::optional<Text> found = element(name, "");
  value = found ? std::move(*found) : unset(name, rest[0]);
  return at + 1 + length;
}

Text Variables::unset(const std::string& name, const Letter& at) {
  const bool argument = name == "@" || name == "*" || name == "#" || (!name.empty() && scan::is_digit(name[0]));
  return {
      ledger_->unknown(at, fmt::format("${} {}", scan::excerpt(name),
                                       argument ? "comes from the script's arguments" : "is not set in the script"))};
}

std::optional<Text> Variables::element(const std::string& name, const std::string& index) {
  const auto found = values.find(name == "*" ? "@" : name);
  if (found == values.end()) return std::nullopt;
  const Text& all = found->second;
  ledger_->spend(all.size());
  if (index == "@" || name == "@") return all;
  if (index == "*" || name == "*") return joined(all);
  if (index.empty()) return Text(all.begin(), std::ranges::find(all, field_break, &Letter::c));
  const std::vector<Text> elements = split_fields(all);
  const bool keyed = starts_with(all, "[");
  const Text key = keyed ? whole(letters(index, {})) : calculated(letters(index, {}));
  for (const Letter* why : {unsure(all), unsure(key)}) {
    if (why != nullptr) return Text{ledger_->unknown(*why, ledger_->reason(*why))};
  }
  if (keyed) {
    const std::string start = "[" + plain(key) + "]=";
    const auto entry =
        std::find_if(elements.rbegin(), elements.rend(), [&](const Text& it) { return starts_with(it, start); });
    if (entry == elements.rend()) return std::nullopt;
    return Text(entry->begin() + std::ssize(start), entry->end());
  }
  std::int64_t place = scan::integer(plain(key)).value_or(0);
  if (place < 0) place += std::ssize(elements);
  if (place < 0 || place >= std::ssize(elements)) return std::nullopt;
  return elements[static_cast<std::size_t>(place)];
}

Text Variables::braced(TextView whole_text) {
  const Letter& at = whole_text[0];
  const Ledger::Level level(*ledger_, at);
  TextView rest = whole_text.subspan(2, whole_text.size() - 3);
  const auto not_followed = [&] {
    return Text{ledger_->unknown(at, scan::excerpt(plain(whole_text), 40) + " is not a plain variable")};
  };
  const bool counted = rest.size() > 1 && rest[0].c == '#';
  if (counted) rest = rest.subspan(1);
  std::size_t length = name_length(rest);
  while (length < rest.size() && scan::is_digit(rest[length].c)) ++length;
  if (length == 0 && !rest.empty() && scan::contains("@*#", {&rest[0].c, 1})) length = 1;
  if (length == 0) return not_followed();
  const std::string name = plain(rest.first(length));
  rest = rest.subspan(length);
  std::string index;
  if (const auto end = std::ranges::find(rest, ']', &Letter::c); starts_with(rest, "[") && end != rest.end()) {
    index = plain({rest.begin() + 1, end});
    rest = {end + 1, rest.end()};
  }
  std::optional<Text> value = element(name, index);
  if (counted) {
    if (!value || unsure(*value) != nullptr || index != "@") return not_followed();
    return letters(std::to_string(split_fields(*value).size()), at);
  }
  if (rest.empty() || starts_with(rest, ":?") || starts_with(rest, "?")) return value ? *value : unset(name, at);
  if (value && plain(rest) == ",,") {
    for (Letter& letter : *value) letter.c = scan::lower({&letter.c, 1})[0];
    return *value;
  }
  const bool colon = rest[0].c == ':' && rest.size() > 1;
  const char operation = rest[colon ? 1 : 0].c;
  const bool given = value && (!colon || !value->empty());
  const TextView other = rest.subspan(colon ? 2 : 1);
  if (operation == '+' && given) {
    const Letter* why = unsure(*value);
    return why != nullptr ? either_text(whole(other), {}, *why) : whole(other);
  }
  if (operation == '+') return {};
  if (operation != '-' && operation != '=') return not_followed();
  if (given) return *value;
  Text usual = whole(other);
  if (operation == '=') values[name] = usual;
  return usual;
}

Text Variables::calculated(TextView expression) {
  if (expression.empty()) return {};
  const Text expanded = whole(expression);
  Text cause;
  const auto sure = [&](TextView text) {
    const Letter* why = unsure(text);
    if (why != nullptr) cause = {ledger_->unknown(*why, ledger_->reason(*why))};
    return why == nullptr;
  };
  if (!sure(expanded)) return cause;
  const auto number = calculate(plain(expanded), [&](std::string_view name) -> std::optional<std::int64_t> {
    const std::optional<Text> value = element(std::string(name), "");
    if (!value) cause = unset(std::string(name), expression[0]);
    return value && sure(*value) ? calculate(plain(*value)) : std::nullopt;
  });
  if (number) return letters(std::to_string(*number), expression[0]);
  if (!cause.empty()) return cause;
  return {ledger_->unknown(expression[0], scan::excerpt(plain(expanded), 40) + " is not plain arithmetic")};
}

bool Variables::assign(TextView word) {
  const std::size_t length = name_length(word);
  const TextView rest = word.subspan(length);
  const bool adds = starts_with(rest, "+=");
  if (length == 0) return false;
  const std::string name = plain(word.first(length));
  if (starts_with(rest, "[") && scan::contains(plain(rest), "]=")) {
    values[name] = {ledger_->unknown(word[0], fmt::format("${} is set element by element", scan::excerpt(name)))};
    return true;
  }
  if (!adds && !starts_with(rest, "=")) return false;
  const TextView written = rest.subspan(adds ? 2 : 1);
  // ARGS="$ARGS --flag" starts from nothing, as ARGS+=" --flag" does.
  if (const std::string text = plain(written);
      scan::contains(text, "--") && (scan::contains(text, "$" + name) || scan::contains(text, "${" + name + "}"))) {
    values.try_emplace(name);
  }
  Text value;
  if (starts_with(written, "(") && written.back().c == ')') {
    for (const Text& each : parse_elements(written.subspan(1, written.size() - 2), *ledger_)) {
      for (const Text& field : fields(each)) {
        if (!value.empty() || (adds && !values[name].empty())) value.push_back({field_break});
        append(value, field);
      }
    }
  } else {
    value = whole(written);
  }
  if (!adds) values[name].clear();
  append(values[name], value);
  return true;
}

void Variables::merge(const Variables& other, const Letter& why) {
  for (const auto& [name, value] : other.values) values.try_emplace(name);
  for (auto& [name, value] : values) {
    const auto found = other.values.find(name);
    const TextView theirs = found == other.values.end() ? TextView() : TextView(found->second);
    if (!same_letters(value, theirs)) value = either_text(value, theirs, why);
  }
}

std::size_t Variables::size() const {
  std::size_t total = 0;
  for (const auto& [name, value] : values) total += 4 + value.size() / 4;
  return total;
}

}  // namespace rackcast::shell
