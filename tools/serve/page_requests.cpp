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

struct SentFile {
  std::string name;
  int size = 0;
};

class PageRequest {
 public:
  PageRequest(const Site& site, const HttpRequest& request, const SendPiece& send)
      : site_(site), send_(send), context_(context_for(site, request)) {
    std::string_view body = request.body;
    int scenario_size = 0;
    read_keys(parse_json(scan::take_until(body, '\n'), "the page's request"), "", "", [&](Keys& keys) {
      keys.text({"command", "As on the command line"}, command_);
      keys.text({"variant", "For the commands that take one"}, context_.variant);
      keys.text({"path", "Of the scenario"}, path_);
      keys.count({"gpus", "Of the cluster that `init` describes; 0 for what the files say"}, gpus_,
                 {0, command::most_starter_gpus});
      keys.count({"size", "Of the scenario"}, scenario_size, {0, largest_request});
      keys.list({"files", "Those that follow it"}, files_, [](Keys& item, SentFile& file) {
        item.object({"", ""}, [&](Keys& inner) {
          inner.text({"name", ""}, file.name);
          inner.count({"size", ""}, file.size, {0, largest_request});
        });
      });
    });
    const auto take = [&body](int size) {
      const std::string_view taken = body.substr(0, static_cast<std::size_t>(size));
      body.remove_prefix(taken.size());
      return taken;
    };
    scenario_ = decode_text(take(scenario_size), path_);
    for (const SentFile& file : files_) context_.files().write(file.name, take(file.size));
    context_.control.progress = [this](std::size_t done, std::size_t total) { tell_progress(done, total); };
  }

  Json answer(std::string_view name) {
    if (name == "setup") return setup_json(site_);
    if (name == "read") return study_json(scenario_, path_);
    if (name == "inspect") return view_json(ask({"inspect", {{path_}}}, context_));
    if (name == "init") return study_of_files();
    if (name == "csv") return ask_study().csv();
    context_.record_timeline = true;
    if (name == "report") return render_html(ask_study().document(Detail::html));
    if (name != "view") refuse(scan::excerpt(name), "", "the page makes no such request", "programs should use /api/");
    // The form needs these before a long search ends.
    tell("resolved", resolved_json(ScenarioFile::parse(scenario_, path_, context_.load)));
    return view_json(ask_study());
  }

 private:
  Json study_of_files() const {
    command::StarterChoices choices;
    for (const SentFile& file : files_) choices.from.push_back(file.name);
    if (gpus_ > 0) choices.gpus = gpus_;
    Json remarks = Json::array();
    command::Context context = context_;
    context.notice = [&remarks](const std::string& remark) { remarks.push_back(remark); };
    Json study = study_json(command::init(choices, context), path_);
    study["remarks"] = std::move(remarks);
    return study;
  }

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
  std::vector<SentFile> files_;
  int gpus_ = 0;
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
