#include "models/storage/storage.hpp"

#include <algorithm>

#include "sim/arithmetic.hpp"

namespace rackcast {

Storage sized_storage(Storage storage, const Cluster& cluster) {
  // The middle grade of NVIDIA's SuperPOD sizing guide: 8 GB/s for one node, and 40 GB/s for every 256 GPUs.
  const double gpus = storage.shared ? cluster.gpus() : cluster.node.gpus;
  if (storage.read_rate.value <= 0) storage.read_rate = gigabytes_per_second(std::max(8.0, gpus * 40 / 256));
  if (storage.write_rate.value <= 0) storage.write_rate = storage.read_rate / 2;
  // One measured Weka client made a small read for every 40 kB of its streaming rate.
  if (storage.iops <= 0) storage.iops = storage.read_rate.value / 40e3;
  if (storage.capacity.value <= 0) storage.capacity = Bytes{gpus * 2e12};
  return storage;
}

StorageRates storage_rates(const Storage& storage, int nodes) {
  if (!storage.shared) return {storage.read_rate * nodes, storage.write_rate * nodes, storage.iops * nodes};
  const DataRate clients = storage.client_rate * nodes;
  return {std::min(storage.read_rate, clients), std::min(storage.write_rate, clients), storage.iops};
}

int nodes_used(const Cluster& cluster, int gpus) { return divide_up(gpus, cluster.node.gpus); }

Seconds host_copy_time(Bytes size, const Cluster& cluster, int gpus) {
  const DataRate pcie = cluster.node.gpu.pcie_rate * gpus;
  return pcie.value > 0 ? size / pcie : Seconds{};
}

CheckpointPath checkpoint_path(Bytes state, const Storage& storage, const Cluster& cluster, int gpus) {
  const StorageRates rates = storage_rates(sized_storage(storage, cluster), nodes_used(cluster, gpus));
  return {host_copy_time(state, cluster, gpus), state / rates.write, state / rates.read};
}

}  // namespace rackcast
