#include "tools/serve/page_requests.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "library/commands/starter.hpp"
#include "scenarios/io/encoding.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/study/result_json.hpp"
#include "tools/ask/question.hpp"
#include "tools/report/render.hpp"
#include "tools/serve/page_setup.hpp"
#include "tools/serve/page_view.hpp"

namespace rackcast::serve {
namespace {

constexpr std::chrono::milliseconds between_progress_lines{100};

class PageRequest {
 public:
  PageRequest(const Site& site, const HttpRequest& request, const SendPiece& send)
      : site_(site), send_(send), context_(context_for(site, request)) {
    const auto part = [&](const std::string& name) -> const std::string& {
      const auto found = request.parts.find(name);
      if (found == request.parts.end()) refuse(name, "", "the form has no such part", "programs should use /api/");
      return found->second;
    };
    read_keys(parse_json(part("ask"), "ask"), "", "", [&](Keys& keys) {
      keys.text({"command", "As on the command line"}, command_);
      keys.text({"variant", "For the commands that take one"}, context_.variant);
      keys.text({"path", "Of the scenario"}, path_);
      keys.list({"files", "Their names"}, files_, [](Keys& item, std::string& name) { item.text({"", ""}, name); });
    });
    for (std::size_t index = 0; index < files_.size(); ++index) {
      context_.files().write(files_[index], part(std::to_string(index)));
    }
    if (request.parts.contains("scenario")) scenario_ = decode_text(part("scenario"), path_);
    context_.control.progress = [this](std::size_t done, std::size_t total) { tell_progress(done, total); };
  }

  Json answer(std::string_view name) {
    if (name == "setup") return setup_json(site_);
    if (name == "read") return study_json(scenario_, path_);
    if (name == "inspect") return view_json(ask({"inspect", {{path_}}}, context_));
    if (name == "init") return command::init({.from = files_}, context_);
    if (name == "csv") return ask_study().csv();
    context_.record_timeline = true;
    if (name == "report") return render_html(ask_study().document(Detail::html));
    if (name != "view") refuse(scan::excerpt(name), "", "the page makes no such request", "programs should use /api/");
    // The form needs these before a long search ends.
    tell("resolved", resolved_json(ScenarioFile::parse(scenario_, path_, context_.load)));
    return view_json(ask_study());
  }

 private:
  Reply ask_study() const {
    const Names commands{"run", "compare", "plan", "sweep", "design", "parts"};
    if (std::ranges::count(commands, command_) == 0) {
      refuse("command", scan::excerpt(command_), "the page has no such question", "programs should use /api/");
    }
    Reply reply = ask({command_, {{path_, scenario_}}}, context_);
    if (!reply.complete()) throw StudyCancelled();
    return reply;
  }

  void tell(const char* key, Json value) const { send_(json_text({{key, std::move(value)}}, -1) + "\n"); }

  void tell_progress(std::size_t done, std::size_t total) {
    const auto now = std::chrono::steady_clock::now();
    if (done > 0 && now < told_ + between_progress_lines) return;
    told_ = now;
    tell("progress", {{"done", done}, {"total", total}});
  }

  const Site& site_;
  const SendPiece& send_;
  command::Context context_;
  std::string command_, path_ = "scenario.json", scenario_;
  std::vector<std::string> files_;
  std::chrono::steady_clock::time_point told_;
};

}  // namespace

HttpReply answer_page(const Site& site, HttpRequest request) {
  HttpReply reply{.type = "application/x-ndjson"};
  reply.pieces = [&site, kept = std::make_shared<const HttpRequest>(std::move(request))](const SendPiece& send) {
    send(reply_or_fault(site, [&]() -> HttpReply {
           Json answer = PageRequest(site, *kept, send).answer(kept->path.substr(std::string_view("/app/").size()));
           return {200, json_text({{"answer", std::move(answer)}}, -1) + "\n"};
         }).body);
  };
  return reply;
}

}  // namespace rackcast::serve
