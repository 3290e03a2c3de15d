#pragma once

#include <span>
#include <string>

#include "scenarios/study/result.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// "GPU", or "socket" in a cluster of CPUs; "processor" where there are both.
std::string processor_noun(const Cluster& cluster);
std::string processor_noun(std::span<const Result> results);
// "GPUs" or "Sockets", from that noun.
std::string processors_heading(const std::string& noun);

// "128 nodes of 8 h100-sxm"
std::string describe_nodes(const Cluster& cluster);
// "InfiniBand fat tree, 2:1, 8 x 400 Gb/s a node"; empty without a fabric.
std::string describe_fabric(const Cluster& cluster);
// The same two of all the scenario's groups, and both together.
std::string describe_nodes(const Scenario& scenario);
std::string describe_fabric(const Scenario& scenario);
std::string describe_cluster(const Scenario& scenario);

// Each group's nodes, use, price and failures; nothing without groups.
void add_groups_section(Document& document, const Result& result);

// The share of the time in which the processors compute or read their memory.
double computing_share(const Result& result);
// Sentences on which resource binds, and on the busiest tier of links.
std::string explain_bottleneck(const Result& result);

Table tier_table(const Summary& summary);

}  // namespace rackcast
