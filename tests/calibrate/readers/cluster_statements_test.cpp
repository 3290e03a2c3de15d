#include "calibrate/readers/cluster_statements.hpp"

#include <algorithm>

#include "tests/reading.hpp"

using namespace rackcast;

namespace {

// Each is a fixture's name, or else a file's text.
Statements stated_by(const std::vector<std::string>& sources) {
  std::vector<Inspection> files;
  files.reserve(sources.size());
  for (const std::string& source : sources) {
    const bool is_text = source.find(' ') != std::string::npos;
    files.push_back(is_text ? inspect_text(source, "f.txt") : inspect("tests/fixtures/clusters/" + source));
  }
  return cluster_statements(files);
}

std::string cluster_value(const Statements& statements, const std::string& key) {
  const auto found = std::ranges::find(statements.values, "cluster." + key, &Statement::key);
  return found == statements.values.end() ? "" : found->value;
}

bool is_asked_for(const Statements& statements, const std::string& key) {
  return std::ranges::count(statements.questions, "cluster." + key, &OpenQuestion::key) > 0;
}

}  // namespace

TEST_CASE("each kind of GPU node in Slurm's files becomes a group") {
  const Statements stated = stated_by({"slurm.conf", "gres.conf", "topology.yaml"});
  CHECK(cluster_value(stated, "groups.h100-x2.nodes") == "6");
  CHECK(cluster_value(stated, "groups.h100-x2.node.gpu") == R"("h100-sxm")");
  CHECK(cluster_value(stated, "groups.a100-x4.node.gpu") == R"("a100-pcie-40gb")");
  CHECK(cluster_value(stated, "groups.a100-x4.node.gpus") == "4");
  CHECK(cluster_value(stated, "fabric.node_names") == R"("gpu[1-6],old[1-2]")");
  CHECK(is_asked_for(stated, "fabric.oversubscription"));
  CHECK_MENTIONS(stated.warnings.at(0), "4 nodes not known to have a whole GPU");
}

TEST_CASE("ibnetdiscover and NCCL's XML describe a whole cluster between them") {
  const Statements stated = stated_by({"nccl-topology.xml", "ibnetdiscover.txt"});
  CHECK(cluster_value(stated, "nodes") == "6");
  CHECK(cluster_value(stated, "node.gpu") == R"("h100-sxm")");
  CHECK(cluster_value(stated, "node.gpus") == "2");
  CHECK(cluster_value(stated, "node.nics") == "2");
  CHECK(cluster_value(stated, "node.nic_rate") == R"("400 Gb/s")");
  CHECK(cluster_value(stated, "fabric.technology") == R"("infiniband")");
  CHECK(cluster_value(stated, "fabric.topology") == R"("tests/fixtures/clusters/ibnetdiscover.txt")");
  CHECK(stated.warnings.empty());
}

TEST_CASE("where files disagree the running cluster counts, and that is said") {
  const Statements stated = stated_by({"NodeName=n[1-2] Gres=gpu:h200:8", "NODELIST GRES\nn[1-2] gpu:h200:4"});
  CHECK(cluster_value(stated, "node.gpus") == "4");
  CHECK_MENTIONS(stated.warnings.at(0), "gives other GPUs to n[1-2]");
}

TEST_CASE("a GPU that the files leave open is asked for") {
  CHECK(is_asked_for(stated_by({"NodeName=n1 Gres=gpu:8"}), "node.gpu"));
  CHECK(is_asked_for(stated_by({"NodeName=n1 Gres=gpu:a100:8"}), "node.gpu"));
  CHECK_FALSE(is_asked_for(stated_by({"NodeName=n1 Gres=gpu:h200:8"}), "node.gpu"));
  CHECK_MENTIONS(stated_by({"NodeName=n1 Gres=gpu:a40:8"}).unmodelled.at(0).instead, "l40s");
  const std::string grace = R"(<system><cpu><pci><gpu sm="100"><c2c count="5"/></gpu></pci></cpu></system>)";
  CHECK(cluster_value(stated_by({grace}), "node.gpu") == R"("gb200")");
}

TEST_CASE("Slurm's blocks are the NVLink domains of a rack") {
  const Statements stated =
      stated_by({"NodeName=n[1-18] Gres=gpu:gb200:4", "BlockName=a Nodes=n[1-9]\nBlockName=b Nodes=n[10-18]"});
  CHECK(cluster_value(stated, "node.scale_up.domain") == "36");
  CHECK(cluster_value(stated, "fabric.topology").empty());
}
