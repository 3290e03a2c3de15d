#include <nlohmann/json.hpp>

#include "calibrate/readers/inspect.hpp"
#include "scenarios/io/files.hpp"
#include "scenarios/keys/text.hpp"
#include "tests/reading.hpp"

using namespace rackcast;

namespace {

std::string cluster_fixture(const std::string& name) {
  return read_text("tests/fixtures/clusters/" + name, mebibytes(1));
}

Json cluster_json(const std::string& text, const FileStore& files = *no_files()) {
  return inspection_json(inspect_text(text, "f", files));
}

// `wanted` holds some of the keys; null stands for one that is absent too.
void check_cluster_keys(const Json& found, const char* wanted) {
  const Json keys = Json::parse(wanted);
  for (const auto& entry : keys.items()) {
    // Unlike the ordered kind, this compares objects whatever their keys' order.
    const nlohmann::json value = found.value(entry.key(), Json());
    CHECK_MESSAGE(value == nlohmann::json(entry.value()), entry.key(), " is ", value.dump());
  }
}

void check_cluster_text(const std::string& text, const char* wanted, const char* warning = "") {
  INFO(text);
  const Json found = cluster_json(text);
  check_cluster_keys(found, wanted);
  CHECK_MENTIONS(found.at("warnings").dump(), warning);
}

std::string xml_of_node(const std::string& devices) { return "<system><cpu>" + devices + "</cpu></system>"; }

// A sample's figure, under the name that expected.json gives it.
Json sample_figure(const Json& found, const std::string& key) {
  const std::map<std::string, std::string> renamed{
      {"pci_elements_by_class", "pci_classes"},         {"cpu_elements", "numa_nodes"},
      {"switch_to_switch_cables", "switch_cables"},     {"host_adapters", "nics"},
      {"sharp_aggregation_nodes", "aggregation_nodes"}, {"named_dgx_nodes", "nodes"},
      {"adapters_without_a_host_name", "nameless_nics"}};
  if (key == "port_rate_mbps") return found.at("port_bytes_per_s").get<double>() * 8 / 1e6;
  if (key == "link_rates") {
    // The file lists each cable at both ends, and so each switch's link to its own aggregation node.
    return {
        {"4xNDR", 2 * (found.at("cables_by_link").at("4xNDR").get<int>() + found.at("aggregation_nodes").get<int>())}};
  }
  if (key == "nodes_by_gpus") {
    std::map<std::string, int> nodes;
    for (const Json& kind : found.at("node_kinds"))
      nodes[kind.at("gpus_per_node").dump()] += kind.at("nodes").get<int>();
    return nodes;
  }
  const Json& value = found.at(renamed.contains(key) ? renamed.at(key) : key);
  return value.is_array() ? Json(value.size()) : value;
}

int adapters_of_named_nodes(const Inspection& file) {
  int adapters = 0;
  for (const IbHost& host : std::get<IbFabric>(std::get<ClusterFile>(file.content).content).hosts.hosts) {
    adapters += host.compute && !host.name.empty() ? host.cables() : 0;
  }
  return adapters;
}

}  // namespace

TEST_CASE("slurm.conf, gres.conf and sinfo agree on one cluster") {
  // 6 nodes of 2 H100, 2 of 4 A100, and 4 without GPUs.
  constexpr const char* gpus = R"({"gpus": 20, "gpu_nodes": 8, "gpu_types": {"h100": 12, "a100": 8}, "nics": null})";
  for (const char* name : {"slurm.conf", "gres.conf", "sinfo.txt"}) check_cluster_text(cluster_fixture(name), gpus);
  check_cluster_text(cluster_fixture("slurm.conf"),
                     R"({"kind": "slurm_conf", "nodes": 12, "partitions": 2, "unavailable_nodes": 2})");
  check_cluster_text(cluster_fixture("sinfo.txt"),
                     R"({"kind": "sinfo", "nodes": 12, "partitions": 2, "unavailable_nodes": 2})");
  check_cluster_text(cluster_fixture("gres.conf"), R"({"kind": "gres_conf", "nodes": 8})");
  check_cluster_text(cluster_fixture("topology.yaml"), R"({"kind": "slurm_topology", "nodes": 8, "gpus": null})");
}

TEST_CASE("Slurm's configuration is read as sites write it") {
  check_cluster_text("nodename=a[1-3] GRES=gpu", R"({"gpus": 3})");
  check_cluster_text("NodeName=a[1-3] Feature=ib, Gres=gpu:4", R"({"gpus": 12})");
  check_cluster_text("NodeName=a1, a2 Gres=gpu:a40:no_consume:2,shard:a40:64", R"({"nodes": 2, "gpus": 4})");
  check_cluster_text("NodeName=a1 Gres=gpu:2\nNodeName=a1 Gres=gpu:4", R"({"gpus": 2})", "defines a1 twice");
  check_cluster_text("NodeName=a1, AutoDetect=off Name=gpu File=/dev/nvidia[0-2,5]", R"({"gpus": 4})");
  check_cluster_text("Name=gpu File=/dev/nvidia0\nName=gpu File=/dev/nvidia1", R"({"gpus": 2, "nodes": null})",
                     "of one");
  check_cluster_text("AutoDetect=nvml", R"({"gpus": null, "nodes": null})", "scontrol show node");
  CHECK_REFUSED(cluster_json("NodeName=a1 Gres=gpu:a100:four"), "f:1: Gres");
  CHECK_REFUSED(cluster_json("NodeName=a1 Gres=gpu:99999"), "0 to 1024 GPUs");
  CHECK_REFUSED(cluster_json("NodeName={{name}} Gres=gpu:8"), "template");
  CHECK_REFUSED(cluster_json("ClusterName=c"), "defines no node");
}

TEST_CASE("a cluster's file may be pasted from a terminal or a page") {
  check_cluster_text("\x1b[32mNODES GRES\x1b[0m\n2 gpu:8\n", R"({"gpus": 16})");
  check_cluster_text("NodeName=n1\u00A0Gres=gpu:8", R"({"gpus": 8})");
  check_cluster_text(R"(NodeName="n[1-2] Name=gpu Count=4")", R"({"gpus": 8})");
  check_cluster_text("$ scontrol show topology\n```\nSwitchName=a Nodes=n[1-3]\n```\n", R"({"nodes": 3})");
  check_cluster_text("```yaml\n" + cluster_fixture("topology.yaml") + "```\n", R"({"nodes": 8})");
}

TEST_CASE("a launch script is not taken for Slurm's configuration") {
  CHECK_FALSE(find_cluster_file("#!/bin/bash\nCLUSTERNAME=big\n", "f"));
  CHECK_FALSE(find_cluster_file("NODENAME=$(hostname)\n", "f"));
}

TEST_CASE("slurm.conf's includes are followed, within bounds") {
  const SharedFiles files =
      memory_files({{"c.conf", "NodeName=n[1-4] Gres=gpu:8"}, {"loop.conf", "Include loop.conf"}});
  check_cluster_keys(cluster_json("ClusterName=c\nInclude /etc/slurm/%c.conf", *files), R"({"gpus": 32})");
  check_cluster_text("NodeName=a\ninclude more.conf", R"({"nodes": 1})", "more.conf, which was not found");
  CHECK_REFUSED(cluster_json("ClusterName=c\nInclude loop.conf", *files), "over 16 deep");
}

TEST_CASE("sinfo is read in whatever format was asked for") {
  constexpr const char* twelve = R"({"nodes": 3, "gpus": 12})";
  check_cluster_text("NODELIST|GRES\nn[1-3]|gpu:4\n", twelve);
  check_cluster_text("NODELIST,GRES,STATE\nn[1,3],gpu:4,mps:100,idle\nn2,gpu:4,idle\n", twelve);
  check_cluster_text("$ sinfo -o '%G %D'\nGRES NODES\ngpu:v100:4 3\n", twelve);
  check_cluster_text("n1 gpu:4 gpu:1(IDX:0) mixed\nn1 gpu:4 gpu:1(IDX:0) mixed\nn[2-3] gpu:4 gpu:0 idle\n", twelve);
  check_cluster_text(R"({"sinfo": [{"nodes": {"nodes": ["n1", "n2", "n3"]}, "gres": {"total": "gpu:4"}}]})", twelve);
  check_cluster_text(
      "PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\nall* up infinite 3 idle n[1-3]\nnew up 1:00 0 n/a\n",
      R"({"nodes": 3, "gpus": null})", "no GRES column");
  check_cluster_text("PARTITION AVAIL TIMELIMIT NODES(A/I/O/T) NODELIST\nall* up infinite 1/1/1/3 n[1-3]\n",
                     R"({"nodes": 3})");
}

TEST_CASE("what sinfo cut off is not guessed") {
  check_cluster_text("NODELIST GRES\nn1 gpu:nvidia_h1\n", R"({"nodes": 1, "gpus": null})", "cut off before its count");
  check_cluster_text("HOSTNAMES   GRES\ncompute-no-1gpu:8\n", R"({"gpus": 8})", "fills its column");
  check_cluster_text("NODELIST NODES GRES\nn[001-0 64 gpu:8\n", R"({"nodes": 64, "gpus": 512})");
  CHECK_REFUSED(cluster_json("NODELIST GRES\nn[001-0 gpu:8\n"), "cut off");
}

TEST_CASE("scontrol's nodes have the GPUs that they own, not those in use") {
  const std::string text = cluster_fixture("scontrol.txt");
  constexpr const char* wanted = R"({"kind": "scontrol_nodes", "nodes": 2, "gpus": 5, "unavailable_nodes": 1})";
  check_cluster_text(text, wanted, "2 MIG slices");
  check_cluster_text(scan::replace_all(text, "\n   ", " "), wanted);
  check_cluster_text("NodeName=n1 CPUTot=8 CfgTRES=cpu=8,gres/gpu=4,gres/gpu:a100=4", R"({"gpu_types": {"a100": 4}})");
  check_cluster_text(R"({"nodes": [{"name": "n1", "gres": "gpu:8", "state": ["IDLE", "DRAIN"]}]})",
                     R"({"gpus": 8, "unavailable_nodes": 1})");
}

TEST_CASE("NCCL's XML gives a node's GPUs and the ports that serve them") {
  check_cluster_text(cluster_fixture("nccl-topology.xml"), R"({
    "kind": "nccl_topology", "gpus": 2, "nics": 3, "nic_ports": 4, "compute_ports": 2, "port_bytes_per_s": 50e9,
    "gpu": "H100 SXM5 80GB", "technology": "infiniband", "scale_up": {"kind": "switch"}, "pcie_generation": 5})");
  const std::string gpu = R"(<pci class="0x030200"/>)";
  check_cluster_text(xml_of_node(gpu + R"(<pci class="0x030000" vendor="0x1a03" device="0x2000"/>)"),
                     R"({"gpus": 1, "nics": null, "scale_up": null})");
  check_cluster_text(xml_of_node(gpu + R"(<pci class="0x020000"><nic><net name="rdmap79s0" port="1"/></nic></pci>)"),
                     R"({"technology": "efa"})");
  check_cluster_text(xml_of_node(R"(<pci busid="0000:00:16.0"/>)"), R"({"gpus": null})", "marks no device as a GPU");
  check_cluster_text(R"(<system><cpu host_hash="1">)" + gpu + R"(</cpu><cpu host_hash="2">)" + gpu + "</cpu></system>",
                     R"({"nodes": 2, "gpus": 2})");
}

TEST_CASE("XML that is broken or past a limit is refused") {
  std::string deep;
  for (int level = 0; level < 100; ++level) deep = std::string("<pci>").append(deep).append("</pci>");
  CHECK_REFUSED(cluster_json(xml_of_node(deep)), "nest over 64 deep");
  CHECK_REFUSED(cluster_json(cluster_fixture("nccl-topology.xml").substr(0, 600)), "cut short");
  CHECK_REFUSED(cluster_json(R"(<!DOCTYPE s [<!ENTITY a "b">]>)" + xml_of_node("")), "entities");
  CHECK_REFUSED(read_nccl_topology(xml_of_node(std::string(5 << 20, ' ')), "f"), "over 4 MiB");
  CHECK_REFUSED(cluster_json(R"(<graphs version="1"></graphs>)"), "rings and trees");
}

TEST_CASE("ibnetdiscover gives the hosts, and the cables that are missing or slow") {
  // Five named nodes have 9 adapters, a nameless node 2 and a storage server 1. Of 16 uplinks, 15 are there.
  const std::string text = cluster_fixture("ibnetdiscover.txt");
  check_cluster_text(text, R"({
    "kind": "ibnetdiscover", "switches": 6, "leaves": 4, "spines": 2, "switch_ports": 64, "switch_cables": 15,
    "nodes": 5, "nameless_nodes": 1, "other_hosts": 1, "nics": 12, "nics_per_node": 2, "nic_bytes_per_s": 50e9,
    "aggregation_nodes": 1, "cables_by_link": {"4xNDR": 25, "2xNDR": 1, "4xHDR": 1}, "gpus": null,
    "flaws": [{"kind": "slow", "from": "leaf-b1", "to": "spine-1", "cables": 1, "link": "4xHDR"},
              {"kind": "missing", "from": "leaf-a0", "to": "spine-2", "cables": 1, "link": null},
              {"kind": "missing", "from": "gpu2", "to": null, "cables": 1, "link": null},
              {"kind": "slow", "from": "gpu5", "to": "leaf-b0", "cables": 1, "link": "2xNDR"}]})");
  check_cluster_text(text.substr(0, text.find("switchguid=0x101")), "{}", "cut short");
  check_cluster_text("SW 1 1 0x01 4x HDR - CA 2 1 0x02 ( 'leaf' - 'n1 HCA-1' )\nSW 1 2 0x01 4x SDR 'leaf'\n",
                     R"({"switches": 1, "nodes": 1, "nic_bytes_per_s": 25e9})");
  CHECK_REFUSED(cluster_json("Ca 1 \"H-01\" # \"n1 HCA-1\"\n"), "no host that is cabled");
}

SAMPLE_CASE("other people's cluster files give their expected values") {
  const std::string folder = reading::samples(".");
  const Json all = parse_json(read_text(folder + "expected.json", mebibytes(1)), "expected.json");
  int files = 0;
  for (const auto& sample : all.items()) {
    if (!sample.key().starts_with("clusters/")) continue;
    ++files;
    const Inspection file = inspect(folder + sample.key());
    const Json found = inspection_json(file);
    for (const auto& wanted : sample.value().at("expected").items()) {
      const std::string& key = wanted.key();
      INFO(sample.key(), ": ", key);
      if (key == "gpu") {
        REQUIRE(wanted.value() == "A100 80 GB PCIe");
        CHECK(found.at("node_kinds").at(0).at("catalog_gpu") == "a100-pcie-80gb");
      } else if (key == "their_adapters") {
        CHECK(wanted.value() == adapters_of_named_nodes(file));
      } else if (key != "remark" && key != "lines") {
        CHECK(nlohmann::json(sample_figure(found, key)) == nlohmann::json(wanted.value()));
      }
    }
  }
  CHECK(files >= 11);
}
