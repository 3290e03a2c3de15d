// Which sliders a study has, and what each changes. Candidates that agree on a value share its slider.
import type { Answers } from "../model/answers";
import { allKeys, at, clustersOf, isObject, nameOf, ownKeys, setKey, shared, type Path } from "../model/study";
import type { Json, Study } from "../types";

const mostSlidersOfAKey = 6;
const mostItemsPriced = 5;

export interface Dial {
  group: string;
  key: string; // dotted
  label: string;
  columns: number[];
  /** The candidates that it moves, where that is not all of them. */
  whose: string;
  value: number;
  stops: number[];
  show: (value: number) => string;
  apply: (study: Study, value: number) => void;
}

interface Kind {
  group: string;
  label: string;
  path: Path;
  /** Undefined for a column to which it does not apply. */
  read: (column: number) => number | undefined;
  stops: (value: number, columns: number[]) => number[];
  show: (value: number) => string;
  write?: (value: number) => Json;
  /** Changes what must change with it. */
  follow?: (study: Study, columns: number[], from: number, to: number) => void;
}

const figure = (value: number, digits = 3) => value.toLocaleString("en", { maximumSignificantDigits: digits });
const rounded = (value: number) => Number(value.toPrecision(4));
const percent = (value: number) => `${figure(100 * value)}%`;
const money = (value: number) =>
  value >= 1e6 ? `${figure(value / 1e6)}M` : value < 100 ? value.toFixed(2) : figure(Math.round(value), 6);
const dollars = (value: number) => `$${money(value)}`;
const steps = (from: number, to: number, by: number) =>
  Array.from({ length: Math.round((to - from) / by) + 1 }, (_, index) => rounded(from + index * by));
const around = (value: number) =>
  steps(0.5, 1.5, 0.02).map((factor) => (factor === 1 ? value : rounded(value * factor)));
/** 1, 2, 3, 4, 6, 8, 12, ... times the unit, up to eight times the value. */
const sizes = (value: number, unit: number) =>
  [1, ...steps(0, 16, 1).flatMap((power) => [2 * 2 ** power, 3 * 2 ** power])]
    .map((count) => count * unit)
    .filter((size) => size >= value / 8 && size <= 8 * Math.max(value, unit));

class Dials {
  private readonly merged: Map<number, Json>;

  constructor(
    private readonly study: Study,
    private readonly answers: Answers,
    private readonly columns: number[],
  ) {
    this.merged = new Map(columns.map((column) => [column, allKeys(study, column)]));
  }

  all(): Dial[] {
    return [...this.hardware(), ...this.work(), ...this.prices(), ...this.use()].flatMap((kind) => this.dialsOf(kind));
  }

  private stated(column: number, path: Path): Json | undefined {
    return at(this.merged.get(column), path);
  }

  private resolved(column: number, ...path: Path): Json | undefined {
    return at(this.answers.resolvedKeys(column), path);
  }

  /** What is stated comes first, since it is never behind. */
  private number(column: number, path: Path): number | undefined {
    const stated = this.stated(column, path);
    const ratio = typeof stated === "string" && /^[\d.]+:1$/.test(stated) ? parseFloat(stated) : stated;
    return [ratio, this.resolved(column, ...path)].flat().find((value): value is number => typeof value === "number");
  }

  private namesUnder(...path: Path): string[] {
    const objects = this.columns.map((column) => this.resolved(column, ...path)).filter(isObject);
    return [...new Set(objects.flatMap(Object.keys))];
  }

  private plain(group: string, label: string, path: Path, applies: (column: number) => boolean = () => true) {
    return { group, label, path, read: (column: number) => (applies(column) ? this.number(column, path) : undefined) };
  }

  private size(label: string, holder: Path, counted: "gpus" | "nodes"): Kind {
    const path = [...holder, counted];
    const nodeFigure = (column: number, ...key: Path) => Number(this.resolved(column, ...holder, "node", ...key) ?? 1);
    // A rack-scale domain is bought whole.
    const gpusAtOnce = (column: number) =>
      Math.max(nodeFigure(column, "gpus"), nodeFigure(column, "scale_up", "domain"));
    const unit = (column: number) =>
      Math.ceil(gpusAtOnce(column) / (counted === "gpus" ? 1 : nodeFigure(column, "gpus")));
    const isGroup = holder.length > 1;
    return {
      ...this.plain(
        "Hardware",
        label,
        path,
        (column) => this.stated(column, path) !== undefined && this.resolved(column) !== undefined,
      ),
      stops: (value, columns) => [...(isGroup ? [0] : []), ...sizes(value, Math.max(...columns.map(unit)))],
      show: (value) => `${figure(value, 9)} ${counted === "gpus" ? "GPU" : "server"}${value === 1 ? "" : "s"}`,
      // A vendor's total for one size would make any other look like a gift or a swindle.
      follow: (study, columns, from, to) => {
        for (const quote of isGroup
          ? []
          : [
              ["cost", "quote_usd"],
              ["cost", "quote", "amount"],
            ]) {
          for (const column of columns) {
            const total = this.number(column, quote);
            if (total) setKey(study, column, quote, Math.round((total * to) / from));
          }
        }
      },
    };
  }

  private hardware(): Kind[] {
    const holders = [["cluster"], ...this.namesUnder("cluster", "groups").map((name) => ["cluster", "groups", name])];
    const hasFabric = (column: number) => this.resolved(column, "cluster", "nodes") !== 1;
    return [
      ...holders.flatMap((holder) =>
        (["gpus", "nodes"] as const).map((counted) =>
          this.size(holder.length > 1 ? `Size of ${holder[2]}` : "Size", holder, counted),
        ),
      ),
      {
        ...this.plain("Hardware", "Oversubscription", ["cluster", "fabric", "oversubscription"], hasFabric),
        stops: () => [1, 1.5, 2, 3, 4, 6, 8],
        show: (value) => `${figure(value)}:1`,
        write: (value) => `${String(value)}:1`,
      },
    ];
  }

  private work(): Kind[] {
    const share = (job: string) => ["workload", "jobs", job, "share"];
    const jobs = this.namesUnder("workload", "jobs").filter((job) =>
      this.columns.some((column) => this.number(column, share(job)) !== undefined),
    );
    const shares = jobs.map((job): Kind => ({
      ...this.plain("The mix: shares of the spending", job, share(job)),
      stops: () => steps(0, 1, 0.01),
      show: percent,
      // The other jobs share out the rest, in their old proportions.
      follow: (study, columns, _, to) => {
        const others = jobs
          .filter((other) => other !== job)
          .map((other) => [other, this.number(columns[0], share(other)) ?? 0] as const);
        const rest = others.reduce((sum, [, old]) => sum + old, 0);
        for (const [other, old] of others) {
          this.write(study, columns, share(other), rounded((1 - to) * (rest > 0 ? old / rest : 1 / others.length)));
        }
      },
    }));
    const demand = this.plain("The work", "Demand", ["workload", "demand"]);
    return [
      ...(jobs.length > 1 ? shares : []),
      { ...demand, stops: () => steps(0.25, 3, 0.05), show: (value) => `${figure(value)} ×` },
    ];
  }

  private prices(): Kind[] {
    const isOwned = (column: number) => this.resolved(column, "cost", "kind") === "owned";
    const pricesOf = (column: number) =>
      this.answers.view?.prices.find(({ name }) => column === shared || name === nameOf(this.study, column));
    const isItemised = (column: number) =>
      isOwned(column) &&
      !this.number(column, ["cost", "quote_usd"]) &&
      !this.resolved(column, "cost", "quote") &&
      typeof at(ownKeys(this.study, column), ["cost", "prices"]) !== "string";
    const items = new Map(
      this.columns
        .filter(isItemised)
        .flatMap((column) => pricesOf(column)?.items ?? [])
        .map((it) => [it.item, it.description]),
    );
    const price = (
      label: string,
      path: Path,
      applies: (column: number) => boolean,
      usual?: (column: number) => number | undefined,
    ): Kind => ({
      ...{ group: "Prices", label, path, stops: around, show: dollars },
      read: (column) => (applies(column) ? (this.number(column, path) ?? usual?.(column)) : undefined),
    });
    const unitPrice = (item: string) => (column: number) => pricesOf(column)?.items.find((it) => it.item === item)?.usd;
    const serversFirst = [...items].sort(([a], [b]) => Number(b.startsWith("server")) - Number(a.startsWith("server")));
    return [
      price("Quote", ["cost", "quote_usd"], isOwned),
      { ...price("Quote, in its currency", ["cost", "quote", "amount"], isOwned), show: money },
      ...serversFirst.slice(0, mostItemsPriced).map(([item, description]) => {
        const applies = (column: number) => isItemised(column) && unitPrice(item)(column) !== undefined;
        return price(description.replace(" and no NICs", ""), ["cost", "prices", item], applies, unitPrice(item));
      }),
      price(
        "Rent of a GPU-hour",
        ["cost", "usd_per_gpu_hour"],
        (column) => this.resolved(column, "cost", "kind") === "rented",
        (column) => pricesOf(column)?.rent,
      ),
      {
        ...price("Electricity", ["cost", "usd_per_kwh"], isOwned),
        stops: () => steps(0.02, 0.4, 0.01),
        show: (value) => `${figure(100 * value)}¢ a kWh`,
      },
    ];
  }

  private use(): Kind[] {
    const isQueue = (column: number) => this.resolved(column, "workload", "kind") === "queue"; // it finds its own
    return [
      {
        ...this.plain("Use", "Utilization", ["cost", "utilization"], (column) => !isQueue(column)),
        stops: () => steps(0.1, 1, 0.01),
        show: percent,
      },
      { ...this.plain("Use", "Years", ["cost", "years"]), stops: () => steps(1, 10, 0.5), show: figure },
    ];
  }

  private write(study: Study, columns: number[], path: Path, value: Json): void {
    const isEveryones =
      columns.length === clustersOf(study).length && typeof at(study.base, path.slice(0, -1)) !== "string";
    if (isEveryones) setKey(study, shared, path, value);
    for (const column of columns) {
      // A candidate that names a whole fabric, or has another kind of cost, inherits nothing of it.
      if (at(allKeys(study, column), path) !== value) setKey(study, column, path, value);
    }
  }

  private dialsOf({ group, label, path, read, stops, show, write, follow }: Kind): Dial[] {
    const alike = new Map<number, number[]>();
    for (const column of this.columns) {
      const value = read(column);
      if (value !== undefined) alike.set(value, [...(alike.get(value) ?? []), column]);
    }
    return [...alike].slice(0, mostSlidersOfAKey).map(([value, columns]) => ({
      ...{ group, label, columns, value, show, key: path.join(".") },
      whose:
        columns.length < this.columns.length ? columns.map((column) => nameOf(this.study, column)).join(" · ") : "",
      stops: [...new Set([value, ...stops(value, columns)])].sort((a, b) => a - b),
      apply: (study, to) => {
        this.write(study, columns, path, write?.(to) ?? to);
        follow?.(study, columns, value, to);
      },
    }));
  }
}

function budgetDial(study: Study): Dial[] {
  const path = ["design", "budget_usd"];
  const value = at(study.base, path);
  if (typeof value !== "number") return [];
  const apply = (changed: Study, to: number) => {
    setKey(changed, shared, path, to);
  };
  return [
    {
      group: "The search",
      key: path.join("."),
      label: "Budget",
      columns: [],
      whose: "",
      value,
      stops: around(value),
      show: dollars,
      apply,
    },
  ];
}

/** For one candidate, or with `shared` for all. A search chooses the hardware itself, and a bill has no running costs. */
export function dialsOf(study: Study, answers: Answers, column: number, command: string): Dial[] {
  const dials = new Dials(study, answers, column === shared ? clustersOf(study) : [column]).all();
  if (command === "parts")
    return dials.filter(({ group, key }) => group === "Hardware" || /^cost\.(prices|quote)/.test(key));
  return command === "design"
    ? [
        ...budgetDial(study),
        ...dials.filter(({ group, key }) => group !== "Hardware" && !key.startsWith("cost.prices")),
      ]
    : dials;
}
