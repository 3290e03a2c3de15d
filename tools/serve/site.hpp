#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "library/commands/context.hpp"
#include "tools/serve/http/message.hpp"

namespace rackcast::serve {

// What every request shares.
struct Site {
  SharedFiles folder;
  std::chrono::seconds time_limit{};
  int threads = 0;
  std::string opened_path{}, opened_text{};  // the study that the page opens with; empty for none
  std::shared_ptr<SimulationMemory> memory{};
};

// Serves the working folder. `file` is a scenario, an example's name or empty. Throws InputError where it is
// unreadable.
Site open_site(const std::string& file, std::chrono::seconds time_limit, int threads);

// The page, its requests under /app/, and the commands under /api/. The site must outlive the reply.
HttpReply respond(const Site& site, HttpRequest request);

// For one request: its own files, and cancelled once it is abandoned or out of time.
command::Context context_for(const Site& site, const HttpRequest& request);

// What `work` returns, or else the reply that says what it threw.
HttpReply reply_or_fault(const Site& site, const std::function<HttpReply()>& work);

}  // namespace rackcast::serve
