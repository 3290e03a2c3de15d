#include "tools/serve/site.hpp"

#include <fmt/core.h>

#include <new>
#include <utility>

#include "library/commands/scenario_input.hpp"
#include "scenarios/catalog/embedded_file.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/study/memory/simulation_memory.hpp"
#include "tools/report/render.hpp"
#include "tools/serve/api.hpp"
#include "tools/serve/page_requests.hpp"
#include "tools/serve/request_files.hpp"

namespace rackcast {
std::span<const EmbeddedFile> page_files();
}

namespace rackcast::serve {
namespace {

std::string media_type(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

HttpReply route(const Site& site, HttpRequest request) {
  if (request.path.starts_with("/api/")) return answer_command(site, request);
  if (request.method == "POST" && request.path.starts_with("/app/")) return answer_page(site, std::move(request));
  if (request.method == "GET") {
    if (request.path == "/report.css") return {200, report_styles(), media_type(request.path)};
    for (const EmbeddedFile& file : page_files()) {
      if (request.path == (file.path == "index.html" ? "/" : "/" + std::string(file.path))) {
        return {200, std::string(file.text), media_type(file.path)};
      }
    }
  }
  return fault_reply(404, {"", request.method, scan::excerpt(request.path), "there is nothing here",
                           "open / in a browser, or POST a scenario to /api/compare"});
}

}  // namespace

Site open_site(const std::string& file, std::chrono::seconds time_limit, int threads) {
  Site site{.folder = folder_files("."), .time_limit = time_limit, .threads = threads};
  site.memory = std::make_shared<SimulationMemory>();
  if (file.empty()) return site;
  // Only its syntax is checked: the page shows any other mistake beside its field.
  if (file == "-" || system_files()->exists(file)) {
    site.opened_text = system_files()->read_text(file, largest_scenario_file);
    site.opened_path = file != "-" && site.folder->allows(file) ? file : "scenario.json";
    ScenarioFile::parse(site.opened_text, file);
  } else {
    site.opened_path = command::open_scenario(file, {}).path();
    site.opened_text = command::find_example(file).text;
  }
  return site;
}

HttpReply respond(const Site& site, HttpRequest request) {
  return reply_or_fault(site, [&] { return route(site, std::move(request)); });
}

command::Context context_for(const Site& site, const HttpRequest& request) {
  command::Context context{.load = {.files = request_files(site.folder), .memory = site.memory},
                           .control = {site.threads}};
  context.control.cancelled = [abandoned = request.abandoned,
                               deadline = std::chrono::steady_clock::now() + site.time_limit] {
    return abandoned() || std::chrono::steady_clock::now() > deadline;
  };
  return context;
}

HttpReply reply_or_fault(const Site& site, const std::function<HttpReply()>& work) {
  try {
    return work();
  } catch (const InputError& error) {
    return fault_reply(400, error.fault());
  } catch (const StudyCancelled&) {
    // Whoever is still there to read this did not hang up.
    return fault_reply(503,
                       {.problem = fmt::format("the work was stopped at the limit of {} s", site.time_limit.count()),
                        .remedy = "ask a smaller question, or start rackcast serve with a longer --time-limit"});
  } catch (const std::bad_alloc&) {
    return fault_reply(503, {.problem = "out of memory", .remedy = "ask a smaller question"});
  } catch (const std::exception& error) {
    return fault_reply(500, {.problem = fmt::format("this is a bug in Rackcast, not in your input: {}", error.what()),
                             .remedy = "report it, with the scenario"});
  }
}

}  // namespace rackcast::serve
