#include "library/commands/starter/draft.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/keys/text.hpp"

namespace rackcast::command {
namespace {

using DraftKey = Draft::Key;

constexpr std::size_t longest_comment = 400;
constexpr std::size_t widest_comment_column = 52;

template <class Node>
Node* member_named(Node& parent, std::string_view name) {
  const auto found = std::ranges::find(parent.members, name, &DraftKey::name);
  return found == parent.members.end() ? nullptr : &*found;
}

template <class Node>
Node* key_at(Node& root, std::string_view key) {
  Node* node = &root;
  while (node != nullptr && !key.empty()) node = member_named(*node, scan::take_until(key, '.'));
  return node;
}

// On one line, as both notations read it.
std::string inline_value(const Json& value) {
  if (!value.is_structured() || value.empty()) return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::string members;
  for (const auto& item : value.items()) {
    members += members.empty() ? "" : ", ";
    members += (value.is_object() ? inline_value(item.key()) + ": " : "") + inline_value(item.value());
  }
  return value.is_object() ? "{ " + members + " }" : "[" + members + "]";
}

DraftKey key_holding(std::string name, const Json& value) {
  DraftKey key{std::move(name)};
  if (!value.is_object()) key.value = inline_value(value);
  if (value.is_object()) {
    for (const auto& item : value.items()) key.members.push_back(key_holding(item.key(), item.value()));
  }
  return key;
}

Json json_of_key(const DraftKey& key) {
  if (!key.value.empty()) return parse_json(key.value, key.name);
  Json object = Json::object();
  for (const DraftKey& member : key.members) object[member.name] = json_of_key(member);
  return object;
}

// Lines with comments. A comment may hold a user's text, which must not end it.
class CommentedLines {
 public:
  explicit CommentedLines(std::string_view marker) : marker_(marker) {}

  void comment(std::size_t depth, const std::string& text) {
    lines_.emplace_back(fmt::format("{:{}}{}{}{}", "", 2 * depth, marker_, text.empty() ? "" : " ", tame(text)), "");
  }
  void code(std::size_t depth, const std::string& text, const std::string& remark = {}) {
    lines_.emplace_back(fmt::format("{:{}}{}", "", 2 * depth, text), tame(remark));
  }

  std::string text() const {
    std::size_t column = 0;
    for (const auto& [code, remark] : lines_) {
      if (!remark.empty() && code.size() <= widest_comment_column) column = std::max(column, code.size());
    }
    std::string all;
    for (const auto& [code, remark] : lines_) {
      all += (remark.empty() ? code : fmt::format("{:<{}}  {} {}", code, column, marker_, remark)) + "\n";
    }
    return all;
  }

 private:
  static std::string tame(const std::string& text) { return scan::excerpt(text, longest_comment); }

  std::string_view marker_;
  std::vector<std::pair<std::string, std::string>> lines_;
};

void write_json_members(CommentedLines& lines, const DraftKey& parent, std::size_t depth) {
  for (const DraftKey& key : parent.members) {
    const char* comma = &key == &parent.members.back() ? "" : ",";
    if (!key.hint.empty()) lines.comment(depth, key.hint);
    if (key.members.empty()) {
      lines.code(depth, fmt::format("{}: {}{}", inline_value(key.name), key.value.empty() ? "{}" : key.value, comma),
                 key.origin);
    } else {
      lines.code(depth, inline_value(key.name) + ": {", key.origin);
      write_json_members(lines, key, depth + 1);
      lines.code(depth, fmt::format("}}{}", comma));
    }
  }
}

void write_yaml_members(CommentedLines& lines, const DraftKey& parent, std::size_t depth) {
  for (const DraftKey& key : parent.members) {
    const bool plain =
        key.name != "null" && key.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
    const std::string name = plain ? key.name : inline_value(key.name);
    if (!key.hint.empty()) lines.comment(depth, key.hint);
    const std::string value = !key.members.empty() ? "" : key.value.empty() ? " {}" : " " + key.value;
    lines.code(depth, fmt::format("{}:{}", name, value), key.origin);
    write_yaml_members(lines, key, depth + 1);
  }
}

}  // namespace

void Draft::set(std::string_view key, const Json& value, std::string origin, std::string place) {
  Key* node = &root_;
  while (!key.empty()) {
    // Keys under a name change that entry, which becomes their base.
    if (!node->value.empty()) node->members = {{"base", std::move(node->value), std::move(node->origin)}};
    if (!node->members.empty() && node->members.front().name == "base") node->origin.clear();
    node->value.clear();
    const std::string_view name = scan::take_until(key, '.');
    Key* member = member_named(*node, name);
    node = member != nullptr ? member : &node->members.emplace_back(Key{std::string(name)});
  }
  *node = key_holding(node->name, value);
  node->origin = std::move(origin);
  node->place = std::move(place);
}

void Draft::assume(std::string_view key, const Json& value, const std::string& reason) {
  if (!has(key)) set(key, value, reason.empty() ? "assumed" : "assumed: " + reason);
}

void Draft::reword(std::string_view key, const std::string& text) {
  if (Key* node = key_at(root_, key)) node->value = inline_value(text);
}

void Draft::hint(std::string_view key, std::string text) {
  if (Key* node = key_at(root_, key)) node->hint = std::move(text);
}

void Draft::erase(std::string_view key) {
  const std::size_t dot = key.rfind('.');
  Key* parent = key_at(root_, key.substr(0, dot == std::string_view::npos ? 0 : dot));
  if (parent == nullptr) return;
  std::erase_if(parent->members, [&](const Key& member) { return member.name == key.substr(dot + 1); });
}

void Draft::add_variant(std::string name, const Json& patch) {
  if (member_named(root_, "variants") == nullptr) root_.members.push_back({"variants"});
  member_named(root_, "variants")->members.push_back({std::move(name), inline_value(patch)});
}

bool Draft::has(std::string_view key) const {
  const Key* node = &root_;
  while (node != nullptr && node->value.empty() && !key.empty()) {
    const Key* member = member_named(*node, scan::take_until(key, '.'));
    node = member != nullptr ? member : member_named(*node, "base");
  }
  return node != nullptr;
}

Json Draft::value(std::string_view key) const {
  const Key* node = key_at(root_, key);
  return node == nullptr ? Json() : json_of_key(*node);
}

int Draft::count(std::string_view key, int otherwise) const {
  const Json found = value(key);
  const bool usable = found.is_number_integer() && found >= 1 && found <= std::numeric_limits<int>::max();
  return usable ? found.get<int>() : otherwise;
}

std::string Draft::place(std::string_view key) const {
  std::string nearest;
  for (const Key* node = &root_; node != nullptr && !key.empty();) {
    node = member_named(*node, scan::take_until(key, '.'));
    if (node != nullptr && !node->place.empty()) nearest = node->place;
  }
  return nearest;
}

Json Draft::document() const { return json_of_key(root_); }

std::string Draft::json_text(const std::vector<std::string>& heading) const {
  CommentedLines lines("//");
  for (const std::string& line : heading) lines.comment(0, line);
  lines.code(0, "{");
  write_json_members(lines, root_, 1);
  lines.code(0, "}");
  return lines.text();
}

std::string Draft::yaml_text(const std::vector<std::string>& heading) const {
  CommentedLines lines("#");
  for (const std::string& line : heading) lines.comment(0, line);
  write_yaml_members(lines, root_, 0);
  return lines.text();
}

}  // namespace rackcast::command
