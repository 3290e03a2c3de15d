#pragma once

#include <dirent.h>
#include <doctest/doctest.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <functional>
#include <string>
#include <vector>

namespace rackcast::kit {

/// The message of what `action` throws; empty if it throws nothing.
inline std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

inline void check_mentions(const std::string& text, const char* part) {
  INFO("\"", text.c_str(), "\" should mention \"", part, "\"");
  CHECK(text.find(part) != std::string::npos);
}

struct KitFolder {
  std::string path = "/tmp/rackcast-kit-XXXXXX";

  KitFolder() { REQUIRE(mkdtemp(path.data()) != nullptr); }
  KitFolder(const KitFolder&) = delete;
  ~KitFolder() {
    for (const std::string& name : names()) unlink((path + "/" + name).c_str());
    rmdir(path.c_str());
  }

  std::vector<std::string> names() const {
    std::vector<std::string> found;
    DIR* folder = opendir(path.c_str());
    while (const dirent* entry = readdir(folder)) {
      const std::string name = entry->d_name;
      if (name != "." && name != "..") found.push_back(name);
    }
    closedir(folder);
    return found;
  }
};

}  // namespace rackcast::kit
