#include <fmt/core.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "tools/report/printable.hpp"
#include "tools/report/render.hpp"

namespace rackcast {
namespace {

// Written by hand because a trace can hold millions of events, too many to build as a tree first.
class TraceWriter {
 public:
  void add(const NamedTimeline& named) {
    const std::string prefix = named.name.empty() ? "" : named.name + ": ";
    std::map<std::string, int> process_of_rank;
    for (const Timeline::Track& track : named.timeline->tracks) {
      int& process = process_of_rank[track.rank];
      if (process == 0) process = open_process(prefix + track.rank);
      add_track(track, process);
    }
    if (named.timeline->counters.empty()) return;
    const int process = open_process(prefix + "link load");
    for (const Timeline::Counter& counter : named.timeline->counters) {
      for (const Timeline::Sample& sample : counter.samples) {
        event(fmt::format(R"("ph":"C","pid":{},"name":{},"ts":{:.3f},"args":{{"load":{:.4f}}})", process,
                          quoted(counter.name), nanoseconds(sample.at) / 1e3, sample.value));
      }
    }
  }

  std::string finish() const { return R"({"displayTimeUnit":"ms","traceEvents":[)" + events_ + "\n]}\n"; }

 private:
  // Rounding both ends alike keeps neighbouring slices from overlapping, which Perfetto would reject.
  static double nanoseconds(Seconds time) { return std::round(time.value * 1e9); }

  static std::string quoted(const std::string& text) { return nlohmann::json(printable(text)).dump(); }

  void event(const std::string& members) { events_ += (events_.empty() ? "\n{" : ",\n{") + members + "}"; }

  void label(const char* what, int process, int thread, const std::string& name) {
    const std::string head = fmt::format(R"("ph":"M","pid":{},"tid":{},"name":"{}_)", process, thread, what);
    event(head + fmt::format(R"(name","args":{{"name":{}}})", quoted(name)));
    event(head + fmt::format(R"(sort_index","args":{{"sort_index":{}}})", last_id_));
  }

  int open_process(const std::string& name) {
    label("process", ++last_id_, 0, name);
    return last_id_;
  }

  void add_track(const Timeline::Track& track, int process) {
    const int thread = ++last_id_;
    label("thread", process, thread, track.stream);
    for (const Timeline::Slice& slice : track.slices) {
      event(fmt::format(R"("ph":"X","pid":{},"tid":{},"name":{},"cat":{},"ts":{:.3f},"dur":{:.3f})", process, thread,
                        quoted(slice.name), quoted(slice.category), nanoseconds(slice.start) / 1e3,
                        (nanoseconds(slice.end) - nanoseconds(slice.start)) / 1e3));
    }
  }

  std::string events_;
  int last_id_ = 0;  // processes and threads share one series, as on a real system
};

}  // namespace

std::string render_chrome_trace(const std::vector<NamedTimeline>& timelines) {
  TraceWriter writer;
  for (const NamedTimeline& named : timelines) writer.add(named);
  return writer.finish();
}

}  // namespace rackcast
