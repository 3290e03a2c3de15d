#include "tools/report/document.hpp"

#include <algorithm>

#include "sim/error.hpp"

namespace rackcast {

Section& Document::section(std::string heading, Audience audience) {
  sections.push_back({std::move(heading), {}, audience});
  return sections.back();
}

Section& Document::first_page_section(std::string heading, Audience audience) {
  section(std::move(heading), audience).on_first_page = true;
  return sections.back();
}

void Document::add(Block block) {
  if (sections.empty()) sections.emplace_back();
  sections.back().blocks.push_back(std::move(block));
}

void StackedChart::add(const std::string& part, double value) {
  ensure(!stacks.empty(), "a stacked chart got a part before its first stack");
  const auto index = static_cast<std::size_t>(std::ranges::find(parts, part) - parts.begin());
  if (index == parts.size()) parts.push_back(part);
  for (Stack& stack : stacks) stack.values.resize(parts.size());
  stacks.back().values[index] += value;
}

}  // namespace rackcast
