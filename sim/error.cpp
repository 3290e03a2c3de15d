#include "sim/error.hpp"

#include <utility>

namespace rackcast {
namespace {

std::string fault_message(const Fault& fault) {
  std::string message;
  if (!fault.file.empty()) message += fault.file + ": ";
  message += fault.key;
  if (!fault.value.empty()) message += (fault.key.empty() ? "" : " = ") + fault.value;
  if (!fault.key.empty() || !fault.value.empty()) message += ": ";
  message += fault.problem;
  if (!fault.remedy.empty()) message += "; " + fault.remedy;
  return message;
}

}  // namespace

InputError::InputError(Fault fault) : std::runtime_error(fault_message(fault)), fault_(std::move(fault)) {}

InputError InputError::in_file(std::string_view file) const {
  Fault located = fault_;
  if (located.file.empty()) located.file = file;
  return InputError(std::move(located));
}

void refuse(std::string key, std::string value, std::string problem, std::string remedy) {
  throw InputError({{}, std::move(key), std::move(value), std::move(problem), std::move(remedy)});
}

}  // namespace rackcast
