#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sim/paging/scratch.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

// Takes a long text in pieces, in order.
using TextSink = std::function<void(std::string_view)>;
constexpr std::size_t usual_piece_bytes = 1 << 16;

// A file that nobody sees until it is published, whole. Dropped before that, it leaves nothing behind.
class OutputDraft {
 public:
  OutputDraft() = default;
  OutputDraft(const OutputDraft&) = delete;
  OutputDraft& operator=(const OutputDraft&) = delete;
  virtual ~OutputDraft() = default;

  virtual void append(std::string_view piece) = 0;
  // Once, after the last piece. A disk that has no room for them says so here at the latest.
  virtual void finish() = 0;
  // Once finished, it takes the place of whatever its path held.
  virtual void publish() = 0;
};

// A file that is changed where it lies, by one holder at a time.
class WorkFile : public Scratch {
 public:
  virtual std::uint64_t size() const = 0;
  virtual void cut_to(std::uint64_t size) = 0;
  // Leaves it for the next holder. It can still be read, even once its path is removed.
  virtual void release() = 0;
};

// Where the files that a user names come from, and go to. Readers and importers know no other way to a file, so whoever
// chooses the store decides what a scenario can reach. A store may be used from several threads at once.
class FileStore {
 public:
  FileStore() = default;
  FileStore(const FileStore&) = delete;
  FileStore& operator=(const FileStore&) = delete;
  virtual ~FileStore() = default;

  // False for a path beyond the store's reach, whether or not anything is there.
  virtual bool allows(const std::string& /*path*/) const { return true; }
  virtual bool exists(const std::string& path) const = 0;
  virtual bool is_folder(const std::string& path) const = 0;
  // In no order, and none where there is no such folder. An empty `folder` is the working one.
  virtual std::vector<std::string> names_in(const std::string& folder) const = 0;
  // A path that finds the same file from a scenario in any folder.
  virtual std::string absolute(const std::string& path) const = 0;

  // Unpacked if gzipped. Throws InputError if unreadable or above `limit`.
  virtual std::string read_bytes(const std::string& path, Bytes limit) const = 0;
  // The same, as UTF-8 with plain line feeds.
  std::string read_text(const std::string& path, Bytes limit) const;

  // The same bytes as `read_bytes`, without holding them all where the store need not.
  virtual void read_pieces(const std::string& path, Bytes limit, const TextSink& sink) const;

  // Writes the whole file or leaves what was there untouched. Throws InputError where the path is at fault, and
  // std::system_error where the machine is, as with a full disk.
  virtual void write(const std::string& path, std::string_view content) = 0;
  // Does nothing where there is no such file.
  virtual void remove(const std::string& path) = 0;

  // Unless a store has a disk for them, these three work in memory. The store must outlive the first two.
  virtual std::unique_ptr<OutputDraft> draft(const std::string& path);
  // Made if need be. Null where another holder has it.
  virtual std::unique_ptr<WorkFile> open_work_file(const std::string& path);
  // It has no name, and goes with its holder.
  virtual std::unique_ptr<WorkFile> open_scratch() const;
};

using SharedFiles = std::shared_ptr<FileStore>;

// Everything that the process may open. "-" is standard input or output.
const SharedFiles& system_files();

// The plain files inside `folder`, which is also the working folder. Links and ".." are followed first, and a path that
// then lies outside is refused. Throws InputError where there is no such folder.
SharedFiles folder_files(const std::string& folder);

// Contents by path. What is written stays in memory too.
SharedFiles memory_files(const std::map<std::string, std::string>& contents = {});

// Holds nothing and takes nothing: for documents that have no reason to name a file.
const SharedFiles& no_files();

}  // namespace rackcast
