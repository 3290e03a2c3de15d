#include "scenarios/import/clusters/slurm_records.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/import/clusters/cluster_file.hpp"
#include "scenarios/io/paths.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr int deepest_include = 16;
constexpr int most_includes = 1000;

// Removes one record from `text`: a line without its comment, joined to the next where it ends in a backslash.
std::string take_slurm_record(std::string_view& text, int& line) {
  std::string record;
  while (true) {
    const std::string_view whole = scan::take_until(text, '\n');
    std::size_t comment = whole.find('#');
    while (comment != std::string_view::npos && comment > 0 && whole[comment - 1] == '\\') {
      comment = whole.find('#', comment + 1);
    }
    const std::string_view part = scan::trim(whole.substr(0, comment));
    ++line;
    if (!record.empty() && !whole.empty() && scan::is_space(whole[0])) record += ' ';
    if (!part.ends_with('\\')) return record.append(part);
    record.append(part.substr(0, part.size() - 1));
  }
}

std::string first_slurm_key(std::string_view record) {
  constexpr std::size_t longest_key = 64;
  const std::size_t equals = record.substr(0, longest_key).find('=');
  return equals == std::string_view::npos ? "" : scan::lower(scan::trim(record.substr(0, equals)));
}

bool starts_with_setting(std::string_view text) {
  return scan::contains(text.substr(0, text.find_first_of(" \t")), "=");
}

// Removes `Key=Value` from `record`. The value may be quoted, or hold spaces inside a list.
std::pair<std::string, std::string> take_slurm_setting(std::string_view& record) {
  const std::string key = first_slurm_key(record);
  if (scan::words(key).size() != 1) {
    refuse({}, scan::excerpt(record), "this is not Key=Value", "write settings such as Nodes=gpu[01-16]");
  }
  record.remove_prefix(record.find('=') + 1);
  // In "Gres= Weight=1" the value is empty, but not in "Name = leaf Nodes=...".
  const std::string_view next = scan::trim(record);
  const bool apart = !record.empty() && scan::is_space(record[0]);
  record = next;
  if (apart && starts_with_setting(next)) return {key, ""};
  std::string value;
  for (bool bracketed = false, quoted = false; !record.empty(); record.remove_prefix(1)) {
    if (scan::is_space(record[0]) && !bracketed && !quoted) {
      if (!value.ends_with(',') || starts_with_setting(scan::trim(record))) break;
      record = scan::trim(record);
      if (record.empty()) break;
    }
    const char c = record[0];
    bracketed = c == '[' || (bracketed && c != ']');
    quoted = quoted != (c == '"');
    if (c != '"' && !scan::is_space(c)) value += c;
  }
  record = scan::trim(record);
  return {key, value};
}

// A tool for INI files takes all the settings of a line for the first one's value: NodeName="n1 Gres=gpu:8".
std::string without_outer_quotes(std::string_view record) {
  const std::size_t open = record.find("=\"");
  const bool wrapped = open != std::string_view::npos && open == record.find('=') && record.ends_with('"') &&
                       record.find('=', open + 1) < record.find('"', open + 2);
  if (!wrapped) return std::string(record);
  return fmt::format("{}={}", record.substr(0, open), record.substr(open + 2, record.size() - open - 3));
}

class SlurmFileWalker {
 public:
  SlurmFileWalker(const FileStore& files, SlurmKeys first_keys, const std::function<void(const SlurmRecord&)>& visit)
      : files_(files), first_keys_(first_keys), visit_(visit) {}

  void read(std::string_view text, const std::string& file, int depth) {
    if (depth == 0) folder_ = parent_path(file);
    for (int line = 0; !text.empty();) {
      const int first_line = line + 1;
      const std::string record = take_slurm_record(text, line);
      if (scan::trim(record).empty()) continue;
      const std::string place = fmt::format("{}:{}", file, first_line);
      try {
        read_record(scan::trim(record), place, depth);
      } catch (const InputError& error) {
        throw error.in_file(place);
      }
    }
  }

  std::vector<std::string> take_warnings() { return std::move(warnings_); }

 private:
  void read_record(std::string_view rest, const std::string& place, int depth) {
    constexpr std::string_view word = "include";
    if (rest.size() > word.size() && scan::is_space(rest[word.size()]) &&
        scan::lower(rest.substr(0, word.size())) == word) {
      return include(scan::replace_all(scan::trim(rest.substr(word.size())), "\"", ""), depth);
    }
    const std::string key = first_slurm_key(rest);
    if (key == "clustername") cluster_ = scan::lower(scan::trim(rest.substr(rest.find('=') + 1)));
    if (!first_keys_.empty() && std::ranges::count(first_keys_, key) == 0) return;
    // A prompt or a title above the first record, or a Markdown fence.
    if ((!started_ && key.empty()) || rest.starts_with("```")) return;
    started_ = true;
    const std::string unquoted = without_outer_quotes(rest);
    rest = unquoted;
    SlurmRecord record{place};
    while (!rest.empty()) record.settings.push_back(take_slurm_setting(rest));
    visit_(record);
  }

  // Files are often copied off the cluster together, so one beside the first file comes before an absolute path.
  void include(const std::string& written, int depth) {
    const std::string name = scan::replace_all(written, "%c", cluster_.substr(0, longest_host_name));
    if (depth == deepest_include || ++includes_ > most_includes) {
      refuse("Include", scan::excerpt(name),
             fmt::format("files include each other over {} deep, or over {} times", deepest_include, most_includes),
             "check that no file includes itself");
    }
    const std::string beside = join_path(folder_, name.substr(name.rfind('/') + 1));
    const std::string named = join_path(folder_, name);
    const bool absolute = name.starts_with('/');
    for (const std::string& path : {absolute ? beside : named, absolute ? named : beside}) {
      if (!files_.allows(path) || !files_.exists(path) || files_.is_folder(path) || path == "-") continue;
      const std::string text = files_.read_text(path, largest_cluster_file);
      included_bytes_ += static_cast<double>(text.size());
      if (included_bytes_ > largest_cluster_file.value) {
        refuse("Include", scan::excerpt(name), "the included files hold over 64 MiB", "include each only once");
      }
      return read(text, path, depth + 1);
    }
    warnings_.push_back(
        fmt::format("it includes {}, which was not found, so what that defines is missing; put it beside this file",
                    scan::excerpt(name)));
  }

  const FileStore& files_;
  std::vector<std::string_view> first_keys_;
  const std::function<void(const SlurmRecord&)>& visit_;
  std::string folder_, cluster_;
  bool started_ = false;
  int includes_ = 0;
  double included_bytes_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace

const std::string* SlurmRecord::find(std::string_view key) const {
  const std::string* found = nullptr;
  for (const auto& [name, value] : settings) found = name == key ? &value : found;
  return found;
}

bool has_slurm_record(std::string_view text, SlurmKeys first_keys) {
  while (!text.empty()) {
    const std::string_view line = scan::trim(scan::take_until(text, '\n'));
    const bool of_a_shell = scan::contains(line, "=$") || scan::contains(line, "=\"$") || scan::contains(line, "=`");
    if (!of_a_shell && std::ranges::count(first_keys, first_slurm_key(line)) > 0) return true;
  }
  return false;
}

std::vector<std::string> read_slurm_records(std::string_view text, const std::string& file, const FileStore& files,
                                            SlurmKeys first_keys,
                                            const std::function<void(const SlurmRecord&)>& visit) {
  SlurmFileWalker walker(files, first_keys, visit);
  walker.read(text, file, 0);
  return walker.take_warnings();
}

}  // namespace rackcast
