import type { JsonObject } from "../types";

export const usualModel = "llama-3.1-70b";

/** A plausible job of each kind that needs no file, sized for that many GPUs. */
export function usualJobs(model: string, gpus: number): Partial<Record<string, JsonObject>> {
  // A power of two, so that the batch divides.
  const batch = (each: number) => 2 ** Math.ceil(Math.log2(Math.max(16, each * gpus)));
  const training = { kind: "training", model, sequence_length: 4096, global_batch: batch(4) };
  const serving = {
    ...{ kind: "serving", model, input_tokens: 1000, output_tokens: 500 },
    ...{ load: { kind: "closed-loop" }, target: { tpot: "50 ms", statistic: "mean" } },
  };
  const fineTuning = { ...training, global_batch: batch(2), lora: { rank: 16 } };
  const oneNode = { gpus: Math.min(gpus, 8) };
  return {
    training: { ...training, tokens: "1T" },
    "fine-tuning": { ...fineTuning, tokens: "1B" },
    serving,
    rl: { kind: "rl", model, responses: 1024, train_batch: 256, prompt_tokens: 200, response_tokens: 1600 },
    science: { kind: "science", code: "hpcg" },
    collective: { kind: "collective", operation: "all_reduce", sizes: ["1 MiB", "64 MiB", "1 GiB"] },
    queue: {
      kind: "queue",
      jobs: {
        base: "helios",
        count: 10000,
        per_day: Math.ceil(4.5 * gpus),
        largest: Math.ceil(gpus / 4),
        longest: "3 days",
      },
      work: [{ workload: { model: "gpt2", sequence_length: 1024, global_batch: 256 } }],
      recorded_on: { node: "dgx-h100" },
    },
    mix: {
      kind: "mix",
      jobs: {
        training: { share: 0.6, workload: training },
        serving: { share: 0.3, workload: { ...serving, ...oneNode } },
        "fine-tuning": { share: 0.1, workload: { ...fineTuning, ...oneNode, global_batch: 64 } },
      },
    },
  };
}
