#include "tools/serve/api.hpp"

#include <algorithm>

#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/schema/schema.hpp"
#include "tools/ask/question.hpp"

namespace rackcast::serve {
namespace {

const Names scenario_commands{"run", "compare", "plan", "sweep", "design", "parts"};
// Their body is another kind of file, which they read by its name.
const Names file_commands{"inspect", "validate"};
const Names listing_commands{"catalog", "examples", "schema"};

bool is_among(const Names& names, std::string_view name) { return std::ranges::count(names, name) > 0; }

std::int64_t query_number(const std::string& name, const std::string& text, std::int64_t least, std::int64_t most) {
  const std::optional<std::int64_t> number = scan::integer(text);
  if (!number) refuse(name, scan::excerpt(text), "it is not a whole number", "give one");
  command::require_within(name, *number, least, most);
  return *number;
}

// The command line's flags, without their dashes.
void take_query(const HttpRequest& request, Question& question, command::Context& context) {
  for (const auto& [name, value] : request.query) {
    if (name == "set") {
      context.load.sets.push_back(value);
    } else if (name == "variant") {
      context.variant = value;
    } else if (name == "profile") {
      context.load.profile = value;
    } else if (name == "seed") {
      context.load.seed = query_number(name, value, 0, static_cast<std::int64_t>(largest_seed));
    } else if (name == "network") {
      context.network = command::network_named(value);
    } else if (name == "every-rank") {
      context.every_rank = value != "false" && value != "0";
    } else if (name == "top") {
      question.top = static_cast<int>(query_number(name, value, 1, command::most_plans_shown));
    } else if (name == "file") {
      question.inputs.front().path = value;
    } else {
      refuse(scan::excerpt(name), "", "there is no such flag",
             suggest_name(name, {"set", "variant", "profile", "seed", "network", "every-rank", "top", "file"}));
    }
  }
}

HttpReply no_such_command(const std::string& name) {
  Names known = scenario_commands;
  for (const Names* more : {&file_commands, &listing_commands}) known.insert(known.end(), more->begin(), more->end());
  return fault_reply(404, {"", scan::excerpt(name), "", "the server has no such command", suggest_name(name, known)});
}

}  // namespace

HttpReply answer_command(const Site& site, const HttpRequest& request) {
  Question question{request.path.substr(std::string_view("/api/").size())};
  command::Context context = context_for(site, request);
  if (is_among(listing_commands, question.command)) {
    return {200, question.command == "schema" ? scenario_schema() : ask(question, context).json()};
  }
  const bool takes_a_file = is_among(file_commands, question.command);
  if (!takes_a_file && !is_among(scenario_commands, question.command)) return no_such_command(question.command);
  if (request.method != "POST") {
    return fault_reply(405, {"", request.method, "", "this command takes its input as a body", "use POST"});
  }
  question.inputs = {{takes_a_file ? "upload" : "scenario.json", request.body}};
  take_query(request, question, context);
  if (takes_a_file) {
    question.evidence.paths = {question.inputs.front().path};
    context.files().write(question.inputs.front().path, request.body);
  }
  const Reply reply = ask(question, context);
  if (!reply.complete()) throw StudyCancelled();
  return {200, reply.json()};
}

}  // namespace rackcast::serve
