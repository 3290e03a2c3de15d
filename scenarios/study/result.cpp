#include "scenarios/study/result.hpp"

namespace rackcast {

Seconds time_for_work(const Result& result) {
  const Summary& summary = result.summary;
  return summary.time / summary.amount / (summary.output.per_second > 0 ? result.economics.goodput : 1);
}

Seconds paid_time_for_work(const Result& result) { return result.summary.paid_time.value_or(time_for_work(result)); }

double usd_for_work(const Result& result) {
  // Requests overlap, so the time of one says nothing of its cost.
  if (const auto& price = result.economics.cost.usd_per_million) return *price / 1e6;
  return result.economics.cost.usd_per_hour * (paid_time_for_work(result) / hours(1));
}

}  // namespace rackcast
