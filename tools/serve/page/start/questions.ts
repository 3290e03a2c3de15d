// A first study from a few plain questions.
import { h, setChoices, type Choice } from "../dom";
import { usualJobs, usualModel } from "../model/jobs";
import type { Candidate, JsonObject, Setup, Study } from "../types";

interface Work {
  label: string;
  title: string;
  hasModel: boolean;
}

const works: Record<string, Work> = {
  training: { label: "Train a model", title: "training", hasModel: true },
  "fine-tuning": { label: "Fine-tune a model, with LoRA", title: "fine-tuning", hasModel: true },
  serving: { label: "Serve a model to users", title: "serving", hasModel: true },
  rl: { label: "Reinforcement learning", title: "reinforcement learning on", hasModel: true },
  mix: { label: "A mix of training, serving and fine-tuning", title: "a mix of work on", hasModel: true },
  queue: { label: "Many people's jobs, in a queue", title: "a shared queue", hasModel: false },
  science: { label: "Scientific computing", title: "scientific computing", hasModel: false },
};

interface Decision {
  label: string;
  title: string;
  candidates: (gpu: string, gpus: number) => Candidate[];
}

const ofCluster = (name: string, cluster: JsonObject): Candidate => ({ name, patch: { cluster } });
const unchanged = (name: string): Candidate => ({ name, patch: {} });
const gpuName = (gpu: string) => gpu.replace(/-sxm$/, "").toUpperCase();

const decisions: Record<string, Decision> = {
  gpu: {
    label: "Which GPU to buy",
    title: "Which GPU",
    candidates: (gpu) => [
      unchanged(gpuName(gpu)),
      ...["h200-sxm", "b200", "mi355x", "h100-sxm"]
        .filter((other) => other !== gpu)
        .slice(0, 3)
        .map((other) => ofCluster(gpuName(other), { node: { gpu: other } })),
    ],
  },
  network: {
    label: "InfiniBand or Ethernet",
    title: "Which network",
    candidates: () => [
      unchanged("InfiniBand"),
      ofCluster("Ethernet (RoCE)", { fabric: { technology: "roce" } }),
      ofCluster("Spectrum-X", { fabric: { technology: "spectrum-x" } }),
    ],
  },
  nics: {
    label: "How much network it needs",
    title: "How much network",
    candidates: () => [
      unchanged("A NIC for each GPU"),
      ofCluster("Two NICs a server", { node: { nics: 2 } }),
      ofCluster("One NIC a server", { node: { nics: 1 } }),
    ],
  },
  size: {
    label: "How many GPUs to buy",
    title: "How many GPUs",
    candidates: (_, gpus) => [
      unchanged(`${String(gpus)} GPUs`),
      ...[gpus / 2, gpus * 2]
        .filter((size) => size >= 8)
        .map((size) => ofCluster(`${String(size)} GPUs`, { gpus: size })),
    ],
  },
  tenure: {
    label: "Whether to own or rent",
    title: "Own or rent",
    candidates: (): Candidate[] => [
      unchanged("Own"),
      { name: "Reserve for 3 years", patch: { cost: { kind: "rented", term: "reserved-3y", utilization: 0.8 } } },
      { name: "Rent by the hour", patch: { cost: { kind: "rented", utilization: 0.8 } } },
    ],
  },
};

function studyFrom(work: string, model: string, gpu: string, gpus: number, decision: string): Study {
  const { title, hasModel } = works[work];
  return {
    path: "study.json",
    about: "",
    base: {
      version: 1,
      name: `${decisions[decision].title} for ${title}${hasModel ? ` ${model}` : ""}`,
      workload: usualJobs(model, gpus)[work] ?? {},
      cluster: { gpus, node: { gpu, gpus: 8 }, fabric: { technology: "infiniband" } },
    },
    candidates: decisions[decision].candidates(gpu, gpus),
  };
}

export function questions(setup: Setup, open: (study: Study) => void): HTMLElement {
  const ask = (name: string, question: string, choices: Choice[], usual: string) => {
    const select = h("select", { name });
    setChoices(select, choices, usual);
    return { select, label: h("label.ui-field", {}, h("span", {}, question), select) };
  };
  const labels = (options: Record<string, { label: string }>) =>
    Object.entries(options).map(([key, { label }]): Choice => [key, label]);
  const names = (section: string) => (setup.catalog[section] ?? []).map(({ name }): Choice => [name, name]);
  const sizes = [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096].map((size): Choice => [
    String(size),
    size.toLocaleString("en"),
  ]);

  const work = ask("work", "What will the cluster mostly do?", labels(works), "training");
  const model = ask("model", "Which model is most like yours?", names("models"), usualModel);
  const gpu = ask("gpu", "Which GPU do you have in mind?", names("gpus"), "h100-sxm");
  const gpus = ask("gpus", "About how many?", sizes, "128");
  const decision = ask("decision", "What are you deciding?", labels(decisions), "gpu");
  work.select.addEventListener("change", () => (model.select.disabled = !works[work.select.value].hasModel));

  const form = h(
    "form.ui-card.ui-questions",
    {},
    h("h2", {}, "Answer five questions"),
    h("p.faint", {}, "Rough answers will do. You can change everything afterwards."),
    ...[work, model, gpu, gpus, decision].map(({ label }) => label),
    h("button.ui-button.ui-primary", {}, "Compare the candidates"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    open(
      studyFrom(
        work.select.value,
        model.select.value,
        gpu.select.value,
        Number(gpus.select.value),
        decision.select.value,
      ),
    );
  });
  return form;
}
