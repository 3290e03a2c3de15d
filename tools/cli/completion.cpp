#include <fmt/core.h>

#include "library/commands/scenario_input.hpp"
#include "scenarios/catalog/catalog.hpp"
#include "sim/error.hpp"
#include "tools/cli/command.hpp"

namespace rackcast {
namespace {

// The words that a command's argument may be, beside the names of files.
std::string argument_words(const Command& command) {
  if (command.name == "completion") return "bash zsh fish";
  std::string words;
  const auto add = [&words](const std::string& word) { words += (words.empty() ? "" : " ") + word; };
  if (command.name == "catalog") {
    for (const CatalogEntry* entry : list_catalog()) {
      if (entry->name.find_first_of(" '\"()$") == std::string::npos) add(entry->name);
    }
  }
  for (const std::string_view name : {"run", "compare", "plan", "sweep", "design", "parts", "examples"}) {
    if (command.name != name) continue;
    for (const auto& example : rackcast::command::all_examples()) add(example.name);
  }
  return words;
}

bool names_a_file(std::string_view value) { return value == "FILE" || value == "PROFILE"; }

// Safe between single quotes, and between zsh's brackets.
std::string completion_phrase(std::string_view text) {
  std::string phrase;
  for (const char c : text) {
    if (std::string_view("'[]\\").find(c) == std::string_view::npos) phrase += c == ':' ? ',' : c;
  }
  return phrase;
}

std::string bash_completion() {
  std::string names, cases;
  for (const Command& command : all_commands()) {
    names += fmt::format("{} ", command.name);
    std::string flags, values;
    for (const Flag& flag : command.flags) {
      flags += fmt::format("{} ", flag.name);
      if (flag.value.empty()) continue;
      values += fmt::format("        {}{}{}) words='{}' files={} ;;\n", flag.name, flag.letter.empty() ? "" : " | ",
                            flag.letter, flag.choices, names_a_file(flag.value) ? "yes" : "no");
    }
    cases += fmt::format("    {})\n      flags='{}--help' words='{}' files={}\n", command.name, flags,
                         argument_words(command), names_a_file(command.argument) ? "yes" : "no");
    if (!values.empty()) cases += "      case $previous in\n" + values + "      esac\n";
    cases += "      ;;\n";
  }
  return fmt::format(R"(# shellcheck shell=bash
_rackcast() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} command=${{COMP_WORDS[1]}}
  local flags='--help --version' words='{}help' files=no
  ((COMP_CWORD > 1)) || command=
  case $command in
{}  esac
  if [[ $word == -* ]]; then words=$flags files=no; fi
  mapfile -t COMPREPLY < <(
    compgen -W "$words" -- "$word"
    [[ $files == no ]] || compgen -f -- "$word"
  )
}}
complete -o filenames -F _rackcast rackcast
)",
                     names, cases);
}

std::string zsh_completion() {
  std::string names, cases;
  for (const Command& command : all_commands()) {
    names += fmt::format("    '{}:{}'\n", command.name, completion_phrase(command.summary));
    cases += fmt::format("    {}) _arguments '--help[Flags and examples]'", command.name);
    for (const Flag& flag : command.flags) {
      const std::string action = names_a_file(flag.value) ? "_files" : fmt::format("({})", flag.choices);
      cases += fmt::format(" \\\n      '*{}[{}]{}'", flag.name, completion_phrase(flag.meaning),
                           flag.value.empty() ? "" : fmt::format(":{}:{}", flag.value, action));
    }
    if (command.takes != Takes::nothing) {
      cases += fmt::format(" \\\n      '*:{}:{{compadd {};{}}}'", command.argument, argument_words(command),
                           names_a_file(command.argument) ? " _files" : "");
    }
    cases += " ;;\n";
  }
  return fmt::format(R"(#compdef rackcast
_rackcast() {{
  local -a subcommands=(
{}  )
  if ((CURRENT == 2)); then
    _describe command subcommands
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _rackcast ]]; then _rackcast "$@"; else compdef _rackcast rackcast; fi
)",
                     names, cases);
}

std::string fish_completion() {
  std::string script = "complete -c rackcast -f\n";
  for (const Command& command : all_commands()) {
    script += fmt::format("complete -c rackcast -n __fish_use_subcommand -a {} -d '{}'\n", command.name,
                          completion_phrase(command.summary));
    const std::string head = fmt::format("complete -c rackcast -n '__fish_seen_subcommand_from {}'", command.name);
    script += fmt::format("{}{} -a '{}'\n", head, names_a_file(command.argument) ? " -F" : "", argument_words(command));
    for (const Flag& flag : command.flags) {
      const std::string value = names_a_file(flag.value) ? " -r -F" : fmt::format(" -x -a '{}'", flag.choices);
      script += fmt::format("{} -l {}{} -d '{}'\n", head, flag.name.substr(2), flag.value.empty() ? "" : value,
                            completion_phrase(flag.meaning));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(std::string_view shell) {
  if (shell == "bash") return bash_completion();
  if (shell == "zsh") return zsh_completion();
  if (shell == "fish") return fish_completion();
  refuse("completion", std::string(shell), "there is none for this shell", "use bash, zsh or fish");
}

}  // namespace rackcast
