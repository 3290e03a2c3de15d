#include "tools/serve/http/message.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/study/result_json.hpp"

namespace rackcast::serve {

HttpReply fault_reply(int status, const Fault& fault) {
  const Json words{
      {"error", InputError(fault).what()}, {"file", fault.file},    {"key", fault.key}, {"value", fault.value},
      {"problem", fault.problem},          {"remedy", fault.remedy}};
  return {status, json_text(words, -1) + "\n"};
}

}  // namespace rackcast::serve
