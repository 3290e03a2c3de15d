// The keys that come first in the forms, in this order. Any other key is labelled from its name.
import { capitalised } from "../dom";
import type { Path } from "../model/study";

export const commonKeys = new Map(
  Object.entries({
    "workload.kind": "Kind of work",
    "workload.model": "Model",
    "workload.precision": "Precision",
    "workload.sequence_length": "Sequence length",
    "workload.global_batch": "Batch",
    "workload.tokens": "Tokens to train on",
    "workload.input_tokens": "Prompt length",
    "workload.output_tokens": "Answer length",
    "workload.target.ttft": "Wait for the first token",
    "workload.target.tpot": "Time for each token",
    "workload.demand": "Demand",
    "workload.software": "Software",
    "workload.plan": "Parallel plan",
    "cluster.gpus": "GPUs in all",
    "cluster.nodes": "Servers",
    "cluster.node": "Server",
    "cluster.node.gpu": "GPU",
    "cluster.node.gpus": "GPUs in a server",
    "cluster.node.nics": "NICs in a server",
    "cluster.node.nic_rate": "NIC speed",
    "cluster.fabric.technology": "Network",
    "cluster.fabric.oversubscription": "Oversubscription",
    "cost.kind": "Own or rent",
    "cost.quote_usd": "Vendor's quote, $",
    "cost.prices": "Price sheet",
    "cost.usd_per_gpu_hour": "Rent, $ a GPU-hour",
    "cost.years": "Years",
    "cost.utilization": "Utilization",
    "design.budget_usd": "Budget, $",
  }),
);

/** Where a key's own declaration would only repeat its label. */
export const fullerHelp = new Map(
  Object.entries({
    "cluster.gpus": "Give this or the number of servers",
    "cluster.nodes": "Give this or the number of GPUs",
    "cluster.node": "A known product, or one that you describe below",
    "cluster.node.gpus": "They share a link that is faster than the network",
    "workload.kind": "Choosing another starts from a typical job of that kind",
  }),
);

/** A sentence of the program's, with the common keys called as the form calls them. */
export function withLabels(sentence: string): string {
  const labelled = (key: string) => (commonKeys.has(key) ? `“${labelOf(key.split("."))}”` : key);
  return capitalised(sentence.replace(/\b\w+(\.\w+)+\b(?!=)/g, labelled));
}

export function nameInWords(name: string): string {
  if (/^\d+$/.test(name)) return `No. ${String(Number(name) + 1)}`;
  const words = name
    .replaceAll("_", " ")
    .replace(/\b(gpu|nic|usd|mtbf|pue|kv|mlp|mtp|ffn|cpu)(?=s?\b)/g, (word) => word.toUpperCase());
  return capitalised(words);
}

/** Enough of the path to tell the key from others of its name. */
export function labelOf(path: Path): string {
  const common = commonKeys.get(path.join("."));
  if (common) return common;
  const outer = ["workload", "cluster", "cost", "node", "jobs", "groups"];
  return path
    .filter((step, index) => index === path.length - 1 || !outer.includes(step))
    .map(nameInWords)
    .join(" › ");
}
