#include "scenarios/schema/economics_keys.hpp"

#include <set>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/catalog/price_list.hpp"
#include "scenarios/import/currency.hpp"
#include "scenarios/import/price_sheet.hpp"
#include "scenarios/keys/names.hpp"

namespace rackcast {
namespace {

constexpr Bytes largest_price_sheet = mebibytes(8);
constexpr Range price_range{0, dearest_quote_usd};
constexpr Range mtbf_range{1e-3, 1e18};
constexpr Range delay_range{0, 1e9};
constexpr Range storage_figure_range{1, 1e21};

void declare_exchange_rates(Keys& keys, ExchangeRates& rates) {
  if (keys.writing() && rates.empty()) return;
  ExchangeRates written = keys.reading() ? ExchangeRates{} : rates;
  keys.map(
      {"exchange_rates", R"(Dollars for one of each other currency in `quote` or `prices`: `{"EUR": 1.17}`)", "none"},
      written, [](Keys& item, double& usd) { item.number({"", "Dollars for one"}, usd, {1e-6, 100}); });
  if (!keys.reading()) return;
  for (const auto& [name, usd] : written) {
    const std::string code = currency_code(name);
    const std::string key = "exchange_rates." + name;
    if (code.empty()) keys.reject(key, "it is not a currency", "use a code of three letters, like EUR");
    if (code == "USD" && usd != 1)
      keys.reject(key, "a dollar is one dollar", "give the dollars for one of the other currency");
    if (!rates.emplace(code, usd).second) keys.reject(key, "this currency has two rates", "keep one");
  }
}

void declare_money(Keys& keys, Money& money, const ExchangeRates& rates) {
  keys.number({"amount", "The total, in that currency", required}, money.amount, {1, 1e15});
  keys.text({"currency", "Its three-letter code", required}, money.currency);
  if (!keys.reading()) return;
  money.currency = currency_code(money.currency);
  if (money.currency.empty()) keys.reject("currency", "it is not a currency", "use a code of three letters, like EUR");
  if (money.currency != "USD" && !rates.contains(money.currency)) {
    keys.reject("currency", "it has no rate of exchange", exchange_rate_remedy(money.currency));
  }
}

void declare_total(Keys& keys, CostSettings& cost) {
  keys.number(
      {"quote_usd", "A vendor's total for all that is bought, which becomes `capital_usd`", "the sum of the parts"},
      cost.quote_usd, {1, dearest_quote_usd});
  keys.optional({"quote", "A vendor's total in another currency, in place of `quote_usd`", "none"}, cost.quote,
                [&](Keys& inner, Money& money) { declare_money(inner, money, cost.exchange_rates); });
  if (cost.quote && cost.quote_usd)
    keys.reject("quote", "there is a quote_usd too", "keep one, and set the other to null");
  keys.flag({"whole_racks", "Nodes whose scale-up domain fills a rack are bought by the rack",
             "`true`, unless the cluster is half a rack or less, or `charge_idle_gpus` is false"},
            cost.whole_racks);
}

void declare_quotes(Keys& keys, Quotes& quotes, const ExchangeRates& rates, const std::vector<std::string>& gpus) {
  const Key key{"prices", "The buyer's unit prices in dollars, by item, or a CSV file as `parts --csv` writes it",
                "none"};
  if (const std::optional<NamedFile> sheet = keys.file(key)) {
    quotes = read_price_sheet(sheet->text(largest_price_sheet), sheet->written, gpus, rates);
  }
  // Where they are patched onto a sheet, these override its rows.
  Quotes written = keys.reading() ? Quotes{} : quotes;
  keys.map(key, written, [](Keys& item, double& usd) { item.number({"", "The price of one"}, usd, price_range); });
  if (!keys.reading()) return;
  std::set<std::string> items;
  for (const auto& [name, usd] : written) {
    const std::string item = item_name(name);
    if (!is_known_item(item, gpus)) keys.reject("prices." + name, "no item has this name", unknown_item_remedy(item));
    if (!items.insert(item).second) keys.reject("prices." + name, "this item is quoted twice", "keep one price");
    quotes[item] = usd;
  }
}

void declare_ownership(Keys& keys, OwnershipTerms& terms) {
  keys.number({"cost_of_capital", "Interest on the capital, a year"}, terms.cost_of_capital, zero_to_one);
  keys.number({"residual_value", "Share of the capital recovered at the end"}, terms.residual_value, zero_to_one);
  keys.number({"usd_per_kwh", "Price of electricity"}, terms.usd_per_kwh, {0, 100});
  keys.number({"space_usd_per_kw_month", "Colocation, by rated power, without electricity"},
              terms.space_usd_per_kw_month, {0, 1e6});
  keys.number({"support", "Support contracts, as a share of the capital a year"}, terms.support, zero_to_one);
  keys.number({"staff_usd_per_gpu_year", "Operators' pay"}, terms.staff_usd_per_gpu_year, {0, 1e9});
}

void declare_rental(Keys& keys, RentalTerms& terms) {
  keys.number({"usd_per_gpu_hour", "The rent; when owned, the rent that owning is weighed against", "the catalog's"},
              terms.usd_per_gpu_hour, {0, 1e6});
  if (keys.text({"provider", "Whose rent to take from the catalog", "the market's, or else the cheapest"},
                terms.provider)) {
    if (const CatalogEntry* entry = find_in_catalog("providers", terms.provider)) {
      terms.provider = entry->name;
    } else {
      keys.reject("provider", "the catalog has no such provider",
                  suggest_name(terms.provider, catalog_names("providers")));
    }
  }
  keys.choice({"term", "Reserved hours are paid used or not; spot nodes are preempted"}, terms.term,
              rental_term_names());
  keys.when(terms.term == RentalTerm::spot, "term: spot", [&](Keys& spot) {
    spot.quantity({"preemption_mtbf", "Mean time between the preemptions of one node"}, terms.preemption_mtbf,
                  mtbf_range);
  });
}

void declare_cost(Keys& keys, CostSettings& cost, const std::vector<std::string>& gpus) {
  static const Names kinds{"owned", "rented"};
  std::string kind = cost.owned ? "owned" : "rented";
  for (const std::string_view name : {"usd_per_gpu_hour", "provider", "term"}) {
    if (keys.shape({name, {}}) != Shape::absent) kind = "rented";
  }
  keys.choice({"kind", "Buy the cluster or rent it", "owned, unless a rent, provider or term is given"}, kind, kinds);
  cost.owned = kind == "owned";
  keys.number({"utilization", "Share of the hours in which the cluster is used"}, cost.utilization, {1e-4, 1});
  keys.flag({"charge_idle_gpus", "A job on part of the cluster pays for all of it"}, cost.charge_idle_gpus);
  keys.number({"pue", "The facility's power divided by the hardware's"}, cost.ownership.pue, {1, 10});
  keys.quantity({"rack_power", "What a rack may draw; above 45 kW it is liquid-cooled", "45 kW"},
                cost.ownership.rack_power, {100, 1e8});
  keys.number({"years", "The hardware's life; when rented, the time that `lifetime_usd` covers"}, cost.ownership.years,
              {0.01, 100});
  declare_exchange_rates(keys, cost.exchange_rates);
  declare_total(keys, cost);
  declare_quotes(keys, cost.quotes, cost.exchange_rates, gpus);
  declare_rental(keys, cost.rental);
  // A rented variant may inherit these from an owned base.
  keys.when(cost.owned || keys.reading(), "kind: owned",
            [&](Keys& owned) { declare_ownership(owned, cost.ownership); });
}

void declare_component_mtbf(Keys& keys, ComponentMtbf& mtbf) {
  keys.quantity({"gpu", "A GPU and its memory"}, mtbf.gpu, mtbf_range);
  keys.quantity({"host", "The rest of a server"}, mtbf.host, mtbf_range);
  keys.quantity({"nic", "A NIC"}, mtbf.nic, mtbf_range);
  keys.quantity({"transceiver", "One end of an optical link"}, mtbf.transceiver, mtbf_range);
  keys.quantity({"switch", "A network switch"}, mtbf.network_switch, mtbf_range);
  keys.quantity({"software", "One GPU's process"}, mtbf.software, mtbf_range);
}

void declare_reliability(Keys& keys, ReliabilitySettings& settings) {
  keys.quantity({"node_mtbf", "Mean time between a node's failures; replaces every component's", "from component_mtbf"},
                settings.node_mtbf, mtbf_range);
  keys.object({"component_mtbf", "Mean time between the job-stopping failures of one part"},
              [&](Keys& inner) { declare_component_mtbf(inner, settings.mtbf); });
  keys.quantity({"restart_time", "Time from a failure until work resumes", "detection, launch and loading", "auto"},
                settings.restart_time, delay_range);
  keys.quantity({"detection_time", "Time until a failure is noticed"}, settings.detection_time, delay_range);
  keys.quantity({"launch_time", "Time to start the job again, without loading its state"}, settings.launch_time,
                delay_range);
  keys.quantity({"checkpoint_time", "How long a checkpoint blocks training", "from the state and the storage", "auto"},
                settings.checkpoint_time, delay_range);
  keys.quantity(
      {"checkpoint_interval", "Time spent working between checkpoints; `auto` picks the best", "auto", "auto"},
      settings.checkpoint_interval, {1e-3, 1e12});
  keys.flag({"asynchronous_checkpoints", "Block only for the copy to host memory, and write from there"},
            settings.asynchronous_checkpoints);
  keys.count({"spare_nodes", "Nodes bought to stand by; without a free one the job waits for a repair",
              "a replacement is always at hand"},
             settings.spare_nodes, {0, 1e6});
  keys.quantity({"repair_time", "Time to repair a failed node; it matters with `spare_nodes`"}, settings.repair_time,
                delay_range);
}

void declare_storage_kind(Keys& keys, Storage& storage) {
  static const Names kinds{"parallel-fs", "nas", "nvme-array", "local-ssd"};
  keys.choice({"kind", "Sets the price, and the defaults of the other keys"}, storage.name, kinds);
}

void declare_storage_figures(Keys& keys, Storage& storage) {
  keys.flag({"shared", "One system for the cluster; otherwise the figures are each node's"}, storage.shared);
  keys.quantity({"read_rate", "Sequential reads", "40 GB/s for 256 GPUs, and at least 8 GB/s"}, storage.read_rate,
                storage_figure_range);
  keys.quantity({"write_rate", "Sequential writes", "half of read_rate"}, storage.write_rate, storage_figure_range);
  keys.number({"iops", "Small random reads a second", "one for every 40 kB/s of read_rate"}, storage.iops,
              storage_figure_range);
  keys.quantity({"capacity", "Usable space, which is what is priced", "2 TB a GPU"}, storage.capacity,
                storage_figure_range);
  keys.quantity({"client_rate", "The most that one node moves to or from shared storage"}, storage.client_rate,
                storage_figure_range);
}

void declare_storage(Keys& keys, Storage& storage) {
  declare_storage_kind(keys, storage);
  const bool usual_kind = storage.name == Storage{}.name;
  if (keys.reading() && !usual_kind) {
    read_keys(*find_in_catalog("storage", storage.name)->keys, "storage", {}, [&](Keys& entry) {
      declare_storage_kind(entry, storage);
      declare_storage_figures(entry, storage);
    });
  }
  declare_storage_figures(keys, storage);
}

void declare_loader(Keys& keys, Loader& loader) {
  keys.quantity({"bytes_per_sample", "Bytes read from storage for each sample, which is one sequence of the batch"},
                loader.bytes_per_sample, {0, 1e15});
  keys.quantity({"decoded_bytes_per_sample", "Bytes sent over PCIe for each sample", "bytes_per_sample"},
                loader.decoded_bytes_per_sample, {1, 1e15});
  keys.number({"reads_per_sample", "Random reads for each sample; 0 for sequential shards"}, loader.reads_per_sample,
              {0, 1e9});
  keys.quantity({"cpu_time_per_sample", "Time to decode and augment one sample on one core"},
                loader.cpu_time_per_sample, {0, 1e6});
  keys.number({"cores_per_gpu", "CPU cores that load samples for each GPU"}, loader.cores_per_gpu, {0.01, 1e4});
  keys.flag({"prefetch", "Load the next batch during this step"}, loader.prefetch);
}

}  // namespace

void declare_economics(Keys& keys, Economics& economics, const std::vector<std::string>& gpus) {
  keys.object({"cost", "Owning or renting, and at what prices"},
              [&](Keys& inner) { declare_cost(inner, economics.cost, gpus); });
  keys.object({"reliability", "Failures, restarts and checkpoints"},
              [&](Keys& inner) { declare_reliability(inner, economics.reliability); });
  keys.named({"storage", "Where samples and checkpoints live", "parallel-fs"}, "storage",
             [&](Keys& inner) { declare_storage(inner, economics.storage); });
  keys.object({"loader", "What it takes to bring a training sample to its GPU"},
              [&](Keys& inner) { declare_loader(inner, economics.loader); });
}

}  // namespace rackcast
