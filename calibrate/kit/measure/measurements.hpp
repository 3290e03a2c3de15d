#pragma once

#include "measure/session.hpp"

// Each fills its part of the session's report. All ranks must call them, in the same order.
namespace rackcast::kit {

// health.cpp
void describe_job(Session& session);
void measure_gpus(Session& session);
void measure_soak(Session& session);

// compute.cpp
void measure_products(Session& session);
void measure_attention(Session& session);
void measure_memory(Session& session);
void measure_launch(Session& session);

// transfers.cpp
void measure_copies(Session& session);
void measure_storage(Session& session);

// collectives.cpp
/// The collectives and their overlap with a product, as far as the options want them. False if any value was wrong.
bool measure_communication(Session& session);

}  // namespace rackcast::kit
