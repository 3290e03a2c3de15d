#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/keys/json.hpp"

namespace rackcast::command {

// A scenario that is being put together, with a comment on where each value came from. Keys are dotted paths.
class Draft {
 public:
  struct Key {
    std::string name;
    std::string value{};   // as JSON; empty for an object
    std::string origin{};  // a comment beside it: "read from train.sh:12"
    std::string hint{};    // a comment above it
    std::string place{};   // in the user's file that states it
    std::vector<Key> members{};
  };

  // Replaces what the key held. An object's members become keys of their own.
  void set(std::string_view key, const Json& value, std::string origin = {}, std::string place = {});
  // Unless the key has a value.
  void assume(std::string_view key, const Json& value, const std::string& reason = {});
  // These three do nothing where the key is absent. `reword` keeps its comments.
  void reword(std::string_view key, const std::string& text);
  void hint(std::string_view key, std::string text);
  void erase(std::string_view key);
  // A patch of the other keys, which is written on one line. The name may hold dots.
  void add_variant(std::string name, const Json& patch);

  // Also where a key above it names a file or an entry of the catalog, which may hold it.
  bool has(std::string_view key) const;
  // Null where absent.
  Json value(std::string_view key) const;
  int count(std::string_view key, int otherwise) const;
  // Of the key, or of the nearest above it that a file states.
  std::string place(std::string_view key) const;

  Json document() const;
  // `heading` is lines of comment.
  std::string json_text(const std::vector<std::string>& heading) const;
  std::string yaml_text(const std::vector<std::string>& heading) const;

 private:
  Key root_;
};

}  // namespace rackcast::command
