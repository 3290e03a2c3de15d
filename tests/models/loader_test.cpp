#include "models/storage/loader.hpp"

#include <doctest/doctest.h>

namespace rackcast {
namespace {

Cluster four_loading_nodes() {
  Cluster cluster;
  cluster.nodes = 4;
  cluster.node.gpu.pcie_rate = gigabytes_per_second(50);
  return cluster;
}

Storage ten_gigabyte_storage(bool shared) {
  return {"nas", shared, gigabytes_per_second(10), gigabytes_per_second(5), 1e5, {}, gigabytes_per_second(40)};
}

// 1,000 samples for 32 GPUs, in a step of 1 s.
LoaderStall stall_of(const Loader& loader, const Storage& storage = ten_gigabyte_storage(true)) {
  return loader_stall(loader, storage, four_loading_nodes(), 32, 1000, {1});
}

TEST_CASE("a loader-bound step takes its bytes over the storage's rate") {
  Loader loader{.bytes_per_sample = {80e6}};
  CHECK(stall_of(loader).time.value == doctest::Approx(80.0 / 10 - 1));
  CHECK(stall_of(loader).part_name() == "input_storage_rate");
  CHECK(stall_of(loader, ten_gigabyte_storage(false)).time.value == doctest::Approx(80.0 / (4 * 10) - 1));

  Storage slow_clients = ten_gigabyte_storage(true);
  slow_clients.client_rate = gigabytes_per_second(1);
  CHECK(stall_of(loader, slow_clients).time.value == doctest::Approx(80.0 / 4 - 1));
  loader.prefetch = false;
  CHECK(stall_of(loader).time.value == doctest::Approx(8));
}

TEST_CASE("the stall is named after the slowest stage") {
  const LoaderStall reads = stall_of({.reads_per_sample = 300});  // 300,000 reads at 100,000 a second
  CHECK(reads.limit == LoaderLimit::storage_iops);
  CHECK(reads.load_time.value == doctest::Approx(3));
  const LoaderStall cores = stall_of({.cpu_time_per_sample = {1.024}});  // 1,024 s on 256 cores
  CHECK(cores.load_time.value == doctest::Approx(4));
  CHECK(cores.explanation().find("loader.cores_per_gpu") != std::string::npos);
  const LoaderStall pcie = stall_of({.decoded_bytes_per_sample = {8e9}});  // 8 TB at 32 x 50 GB/s
  CHECK(pcie.limit == LoaderLimit::pcie);
  CHECK(pcie.load_time.value == doctest::Approx(5));
}

TEST_CASE("a loader that keeps up costs nothing") {
  CHECK(stall_of({}, {}).time.value == 0);
  CHECK(stall_of({.bytes_per_sample = {9.9e6}}).explanation().empty());
}

TEST_CASE("a checkpoint crosses PCIe, then goes to storage") {
  const CheckpointPath path = checkpoint_path({800e9}, ten_gigabyte_storage(true), four_loading_nodes(), 32);
  CHECK(path.copy.value == doctest::Approx(800.0 / (32 * 50)));
  CHECK(path.write.value == doctest::Approx(800.0 / 5));
  CHECK(path.read.value == doctest::Approx(800.0 / 10));
}

}  // namespace
}  // namespace rackcast
