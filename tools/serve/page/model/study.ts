// Reading and changing a study. A column is a candidate's index, or `shared` for the keys that all inherit.
import type { Json, JsonObject, Study } from "../types";

export const shared = -1;
export type Path = string[];

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Null counts as not given. */
export function at(root: Json | undefined, path: Path): Json | undefined {
  let value = root;
  for (const step of path) {
    if (typeof value !== "object" || value === null || !Object.keys(value).includes(step)) return undefined;
    value = (value as JsonObject)[step];
  }
  return value ?? undefined;
}

export function ownKeys(study: Study, column: number): JsonObject {
  return column === shared ? study.base : study.candidates[column].patch;
}

export function nameOf(study: Study, column: number): string {
  const name = column === shared ? study.base.name : study.candidates[column].name;
  return typeof name === "string" && name ? name : "Untitled study";
}

/** The columns that are simulated. */
export function clustersOf(study: Study): number[] {
  return study.candidates.length > 0 ? study.candidates.map((_, index) => index) : [shared];
}

/** Keys of which a cluster, a group or a cost states only one. */
const rivals: Partial<Record<string, string>> = { nodes: "gpus", gpus: "nodes", quote_usd: "quote" };

function rivalOf(path: Path): string | undefined {
  const applies = path.length === 2 ? path[0] !== "workload" : path.length === 4 && path[1] === "groups";
  return applies ? rivals[path[path.length - 1]] : undefined;
}

// The server's rules are in scenarios/keys/merge.cpp. These few are enough to show what a candidate inherits.
function patched(target: Json | undefined, patch: Json, path: Path): Json {
  if (!isObject(patch)) return patch;
  let result: JsonObject = isObject(target) ? { ...target } : {};
  if (typeof target === "string" && target !== "auto") result = { base: target };
  const kind = result.kind ?? (path[0] === "cost" ? "owned" : "training");
  if (("kind" in patch && patch.kind !== kind) || ("base" in patch && !("base" in result))) result = {};
  for (const [key, value] of Object.entries(patch)) {
    const rival = rivalOf([...path, key]);
    if (rival && !(rival in patch)) Reflect.deleteProperty(result, rival);
    result[key] = patched(at(result, [key]), value, [...path, key]);
  }
  return result;
}

/** A column's own keys, over those that it inherits. */
export function allKeys(study: Study, column: number): Json {
  return column === shared ? study.base : patched(study.base, study.candidates[column].patch, []);
}

function setWithin(holder: Json | undefined, inherited: Json | undefined, path: Path, value?: Json): Json | undefined {
  if (path.length === 0) return value;
  if (value === undefined && typeof holder !== "object") return holder;
  const [step, ...rest] = path;
  // A patch cannot change one item of a list, so it takes a copy of them all.
  const list = holder ?? inherited;
  if (Array.isArray(list)) {
    return list.map((item, index) => (String(index) === step ? (setWithin(item, undefined, rest, value) ?? {}) : item));
  }
  const object: JsonObject = isObject(holder) ? holder : typeof holder === "string" ? { base: holder } : {};
  const inner = setWithin(at(object, [step]), at(inherited, [step]), rest, value);
  if (inner === undefined) Reflect.deleteProperty(object, step);
  else object[step] = inner;
  const names = Object.keys(object);
  return names.length === 0 ? undefined : names.join() === "base" ? object.base : object;
}

/** Without a value, the column inherits the key or takes its default. A name on the way becomes a `base`. */
export function setKey(study: Study, column: number, path: Path, value?: Json): void {
  const keys = ownKeys(study, column);
  setWithin(keys, study.base, path, value);
  const rival = value === undefined ? undefined : rivalOf(path);
  if (rival) setWithin(keys, study.base, [...path.slice(0, -1), rival]);
}

export function freeName(study: Study, wanted: string): string {
  let name = wanted;
  for (let count = 2; study.candidates.some((candidate) => candidate.name === name); count++) {
    name = `${wanted} ${String(count)}`;
  }
  return name;
}

/** The scenario file. Variants are written by hand, because an object would put those named "8" or "64" first. */
export function scenarioText(study: Study): string {
  const indented = (value: Json, by: string) => JSON.stringify(value, null, 2).replaceAll("\n", `\n${by}`);
  const members = Object.entries(study.base).map(
    ([key, value]) => `  ${JSON.stringify(key)}: ${indented(value, "  ")}`,
  );
  const variants = study.candidates.map(({ name, patch }) => `    ${JSON.stringify(name)}: ${indented(patch, "    ")}`);
  if (variants.length > 0) members.push(`  "variants": {\n${variants.join(",\n")}\n  }`);
  return `{\n${members.join(",\n")}\n}\n`;
}

export function usualCommand(study: Study): string {
  if (at(study.base, ["design"])) return "design";
  if (study.candidates.length > 0) return "compare";
  if (at(study.base, ["sweep"])) return "sweep";
  return at(study.base, ["workload"]) ? "run" : "parts";
}
