#include <filesystem>
#include <optional>
#include <utility>

#include "scenarios/io/drafts.hpp"
#include "scenarios/io/file_faults.hpp"
#include "scenarios/io/file_store.hpp"
#include "scenarios/io/work_files.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// Each path is resolved and then opened, so whoever else can write to the folder must be trusted not to swap a link in
// between the two.
class FolderFiles final : public FileStore {
 public:
  explicit FolderFiles(std::filesystem::path root) : root_(std::move(root)) {}

  bool allows(const std::string& path) const override { return resolved(path).has_value(); }
  bool exists(const std::string& path) const override {
    const auto real = resolved(path);
    return real && system_files()->exists(*real);
  }
  bool is_folder(const std::string& path) const override {
    const auto real = resolved(path);
    return real && system_files()->is_folder(*real);
  }
  std::vector<std::string> names_in(const std::string& folder) const override {
    const auto real = resolved(folder);
    return real ? system_files()->names_in(*real) : std::vector<std::string>{};
  }
  std::string absolute(const std::string& path) const override { return root_ / path; }

  std::string read_bytes(const std::string& path, Bytes limit) const override {
    try {
      return system_files()->read_bytes(plain_file(path), limit);
    } catch (const InputError& error) {
      refuse_path(path, error.fault().problem, error.fault().remedy);
    }
  }
  void write(const std::string& path, std::string_view content) override { write_whole(*draft(path), content); }
  std::unique_ptr<OutputDraft> draft(const std::string& path) override { return disk_draft(plain_file(path), path); }
  std::unique_ptr<WorkFile> open_work_file(const std::string& path) override {
    return disk_work_file(plain_file(path), path);
  }
  std::unique_ptr<WorkFile> open_scratch() const override { return disk_scratch(); }
  void remove(const std::string& path) override {
    if (const auto real = resolved(path)) system_files()->remove(*real);
  }

 private:
  // Without links or "..". Empty where that is outside the folder, or cannot be told.
  std::optional<std::string> resolved(const std::string& path) const {
    if (path.find('\0') != std::string::npos) return std::nullopt;
    std::error_code error;
    // Twice, because beyond a name that does not exist only the text is tidied: "absent/../link" comes back as "link".
    std::filesystem::path real = std::filesystem::weakly_canonical(root_ / path, error);
    if (!error) real = std::filesystem::weakly_canonical(real, error);
    // A link that is left leads to nothing yet, and writing would follow it.
    if (error || std::filesystem::is_symlink(real, error)) return std::nullopt;
    const std::filesystem::path within = real.lexically_relative(root_);
    if (within.empty() || *within.begin() == "..") return std::nullopt;
    return real;
  }

  std::string plain_file(const std::string& path) const {
    const std::optional<std::string> real = resolved(path);
    if (!real) refuse_path(path, "it is outside the folder that Rackcast was given", "name a file inside that folder");
    std::error_code absent;
    // A pipe could keep us waiting for ever.
    if (std::filesystem::is_other(*real, absent)) refuse_path(path, "it is a pipe or a device", "name a plain file");
    return *real;
  }

  std::filesystem::path root_;
};

}  // namespace

SharedFiles folder_files(const std::string& folder) {
  std::error_code error;
  std::filesystem::path root = std::filesystem::canonical(folder, error);
  if (error || !system_files()->is_folder(root)) refuse_path(folder, "there is no such folder", "check its name");
  return std::make_shared<FolderFiles>(std::move(root));
}

}  // namespace rackcast
