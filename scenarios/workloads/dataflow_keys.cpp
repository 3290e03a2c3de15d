#include "scenarios/workloads/dataflow_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/dataflow/route.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/model_keys.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_dataflow_stages = 32;
constexpr std::size_t most_dataflow_pools = 16;
constexpr Range item_amounts{0, 1e18};
constexpr Range item_rates{1e-6, 1e15};

void declare_item_work(Keys& keys, ItemWork& work) {
  keys.quantity({"matrix_work", "Work in matrix products for one item"}, work.matrix, item_amounts);
  keys.number({"parameters", "Weights that the products read, once for each batch"}, work.parameters, {0, 1e15});
  if (work.parameters > 0 && work.parameters < 1) keys.reject("parameters", "it is less than one", "give a count");
  keys.count({"layers", "Equal products that share that work"}, work.layers, {1, 1e5});
  keys.choice({"precision", "Format of the matrix products"}, work.precision, precision_names());
  keys.quantity({"vector_work", "Work in plain fp32 arithmetic for one item"}, work.vector, item_amounts);
  keys.quantity({"streamed_bytes", "Bytes that pass through the processor's memory for one item"}, work.streamed,
                item_amounts);
  keys.number({"branchy_instructions", "Instructions for one item in scalar code whose branches depend on the data"},
              work.branchy_instructions, item_amounts);
  keys.count({"paths", "Different paths that 32 neighbouring GPU threads take through that code"}, work.paths, {1, 32});
  keys.number({"serial_instructions", "Instructions for one item that the items of a batch must run one after another"},
              work.serial_instructions, item_amounts);
  keys.number({"lookups", "Random reads of memory for one item"}, work.lookups, item_amounts);
  keys.count({"threads", "Threads that can share one item's branchy code and lookups"}, work.threads);
  keys.count({"kernels", "Kernels launched on a GPU for each batch, besides the products"}, work.kernels, {0, 1e6});
}

void declare_stage_place(Keys& keys, DataflowStage& stage, const DataflowJob& job, const Cluster& cluster) {
  keys.text({"pool", "Where it runs: `cluster`, or one of `pools`"}, stage.pool);
  if (keys.reading() && stage.pool != default_pool && !job.pools.contains(stage.pool)) {
    Names known{default_pool};
    for (const auto& entry : job.pools) known.emplace_back(entry.first);
    keys.reject("pool", "there is no such pool", suggest_name(stage.pool, known));
  }
  keys.choice({"on", "`host` is the CPUs of the pool's GPU nodes"}, stage.site, {"processor", "host"});
  keys.count({"workers", "The most cores or GPUs that it may hold at once", "all"}, stage.workers);
  if (!keys.writing()) {
    int on_cpu = 1;
    int on_gpu = 1;
    keys.count({"cpu_batch", "Its usual `batch` on a core"}, on_cpu);
    keys.count({"gpu_batch", "Its usual `batch` on a GPU"}, on_gpu);
    if (keys.reading()) stage.batch = is_cpu(stage_node(job, cluster, stage).gpu) ? on_cpu : on_gpu;
  }
  keys.count({"batch", "The most items that a worker takes at once", "`cpu_batch` or `gpu_batch`"}, stage.batch);
  keys.quantity({"batch_wait", "How long an item may wait for its batch to fill"}, stage.batch_wait, {0, 1e6});
}

void declare_dataflow_stage(Keys& keys, DataflowStage& stage, const DataflowJob& job, const Cluster& cluster) {
  const std::ptrdiff_t index = &stage - job.stages.data();
  keys.assume(stage.name, fmt::format("stage {}", index + 1));
  keys.text({"name", "What reports call it", "that of its base, or its number"}, stage.name);
  declare_stage_place(keys, stage, job, cluster);
  keys.quantity({"service_time", "Measured time for one item on one core or GPU. It replaces the work below"},
                stage.service_time, {1e-12, 1e6});
  keys.number({"items_per_s", "Measured throughput of one GPU or socket. It replaces the work below"},
              stage.items_per_s, item_rates);
  if (stage.service_time && stage.items_per_s) {
    keys.reject("items_per_s", "service_time says the same", "give one of the two");
  }
  keys.choice({"service", "How a batch's time varies about its mean"}, stage.service, {"fixed", "exponential"});
  declare_item_work(keys, stage.work);
  if (index > 0) keys.assume(stage.input, job.stages[index - 1].output);
  keys.quantity({"input_bytes", "Size of an item on entering the stage; it is moved here if it is elsewhere",
                 "the last stage's `output_bytes`"},
                stage.input, item_amounts);
  keys.assume(stage.output, stage.input);
  keys.quantity({"output_bytes", "Size of an item on leaving the stage", "`input_bytes`"}, stage.output, item_amounts);
  keys.quantity({"shuffled_bytes", "Bytes of each item that are sent to a random processor of the pool"},
                stage.shuffled, item_amounts);
  keys.quantity({"storage_bytes", "Bytes read from `storage` for one item"}, stage.storage_bytes, item_amounts);
  keys.number({"storage_reads", "Random reads of `storage` for one item"}, stage.storage_reads, item_amounts);
  keys.quantity({"state_bytes", "Tables and indexes, shared out among the pool's memories"}, stage.state, item_amounts);
}

void declare_dataflow_pools(Keys& keys, DataflowJob& job) {
  keys.map({"pools", "Further clusters, by name; all are paid for"}, job.pools, [](Keys& member, DataflowPool& pool) {
    member.object({"", "The keys of a `cluster`"}, [&](Keys& inner) {
      declare_cluster(inner, pool.cluster);
      inner.number({"usd_per_gpu_hour", "Its rent, for a GPU or a socket", "as in `cost`"}, pool.usd_per_gpu_hour,
                   {1e-6, 1e6});
    });
  });
  if (job.pools.contains(default_pool) || job.pools.contains("")) {
    keys.reject("pools", "a pool needs a name other than \"cluster\", which is the scenario's own", "rename it");
  }
  if (job.pools.size() > most_dataflow_pools) {
    keys.reject("pools", "there are too many", fmt::format("give at most {}", most_dataflow_pools));
  }
}

void declare_dataflow_host(Keys& keys, DataflowJob& job) {
  const Key key{"host", "The CPUs of a GPU node, as a `node` whose `gpus` are sockets", "two of `xeon-8480`"};
  const auto declare = [&](Keys& inner) { declare_node(inner, job.host); };
  if (keys.reading() && keys.shape(key) == Shape::absent) {
    read_keys(parse_json(R"({"gpu": "xeon-8480", "gpus": 2})", ""), "", "", declare);
    return;
  }
  const bool used = std::ranges::find(job.stages, StageSite::host, &DataflowStage::site) != job.stages.end();
  if (keys.writing() && !used) return;
  keys.assume(job.host.gpus, 2);
  keys.named(key, "nodes", declare);
  if (!is_cpu(job.host.gpu)) keys.reject("host", "its processor is not a CPU", R"(use one such as "epyc-9654")");
}

void declare_dataflow_load(Keys& keys, DataflowJob& job) {
  std::string kind = job.items_per_s || job.load_share ? "poisson" : "offline";
  keys.choice({"kind", "`offline` always has items waiting"}, kind, {"offline", "poisson"});
  keys.when(kind == "poisson", "kind: poisson", [&](Keys& same) {
    same.number({"items_per_s", "The mean rate of arrivals"}, job.items_per_s, item_rates);
    same.number({"share_of_capacity",
                 "The rate of arrivals as a share of what the pipeline can serve, in place of `items_per_s`"},
                job.load_share, {1e-6, 1e3});
    if (job.items_per_s.has_value() == job.load_share.has_value()) {
      same.reject("items_per_s", "arrivals need one rate", "give items_per_s or share_of_capacity");
    }
  });
}

}  // namespace

void declare_workload(Keys& keys, DataflowJob& job, const Cluster& cluster) {
  keys.text({"item", "What the items are called, in the plural; `compare` only compares variants with the same item"},
            job.item);
  declare_dataflow_pools(keys, job);
  declare_dataflow_host(keys, job);
  keys.list({"stages", "What happens to each item, in order", required}, job.stages,
            [&](Keys& item, DataflowStage& stage) {
              item.named({"", "One stage"}, "stages",
                         [&](Keys& inner) { declare_dataflow_stage(inner, stage, job, cluster); });
            });
  if (job.stages.empty() || job.stages.size() > most_dataflow_stages) {
    keys.reject("stages", job.stages.empty() ? "it is empty" : "there are too many",
                fmt::format("give from 1 to {} stages", most_dataflow_stages));
  }
  keys.choice({"source", "Where the first stage's input is: in its hosts' memory, or beyond its NICs"}, job.source,
              {"memory", "network"});
  keys.object({"load", "How items arrive"}, [&](Keys& inner) { declare_dataflow_load(inner, job); });
  keys.number({"items", "Items in the whole run; gives its length and its cost"}, job.items, {1, 1e24});
}

}  // namespace rackcast
