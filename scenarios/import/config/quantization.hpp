#pragma once

#include <optional>

#include "models/layers/transformer.hpp"
#include "scenarios/import/config/config_view.hpp"

namespace rackcast::configs {

// From a config's `quantization_config`; empty where it has none. A method that is not known is only named, since
// training does not depend on it.
std::optional<Quantization> read_quantization(const ConfigView& config, int layers);

}  // namespace rackcast::configs
