// Which keys the form shows. All of it follows from the keys' declarations and from what the study states.
import type { Answers } from "../model/answers";
import { allKeys, at, clustersOf, isObject, ownKeys, shared, type Path } from "../model/study";
import type { Fault, Json, Note, Study } from "../types";
import { commonKeys, labelOf } from "./labels";

const longestOpenedList = 12;
const mostFound = 40;

export interface Row {
  path: Path;
  key: string; // dotted
  notes: Map<number, Note[]>; // by column; none where the key does not apply
  parent?: Row;
}

/** The candidate that a fault is of. With `whereStated`, the shared column if the key was written there. */
export function faultColumn(study: Study, fault: Fault, whereStated = true): number {
  const column = study.candidates.findIndex(({ name }) => fault.file.endsWith(`, variant "${name}"`));
  if (column < 0) return shared;
  const path = fault.key.split(".");
  const { patch } = study.candidates[column];
  // A key that no candidate touches fails in the first, and is everyone's.
  const isEveryones = column === 0 && at(patch, path) === undefined && at(patch, path.slice(0, 1)) === undefined;
  const isInherited = at(patch, path) === undefined && at(study.base, path) !== undefined;
  return isEveryones || (whereStated && isInherited) ? shared : column;
}

export function isMap(row: Row): boolean {
  return [...row.notes.values()].flat().some(({ form }) => form === "map");
}

/** The study as the form sees it at one moment. */
export class Rows {
  readonly columns: number[];
  readonly root: Row;
  private readonly merged: Map<number, Json>;

  constructor(
    private readonly keys: Note[],
    private readonly study: Study,
    private readonly answers: Answers,
  ) {
    this.columns = [...new Set([shared, ...clustersOf(study)])];
    this.merged = new Map(this.columns.map((column) => [column, allKeys(study, column)]));
    const top = { ...keys[0], form: "object" as const, inner: keys };
    this.root = { path: [], key: "", notes: new Map(this.columns.map((column) => [column, [top]])) };
  }

  own(column: number, path: Path): Json | undefined {
    return at(ownKeys(this.study, column), path);
  }
  stated(column: number, path: Path): Json | undefined {
    return at(this.merged.get(column), path);
  }
  /** What the program took the key to be. For the shared column, only where the candidates that inherit it agree. */
  resolved(column: number, path: Path): Json | undefined {
    if (path.join(".") === "cluster.gpus") {
      const [nodes, each] = [["nodes"], ["node", "gpus"]].map((key) => this.resolved(column, ["cluster", ...key]));
      return typeof nodes === "number" && typeof each === "number" ? nodes * each : undefined;
    }
    if (column !== shared || this.study.candidates.length === 0) return at(this.answers.resolvedKeys(column), path);
    const heirs = clustersOf(this.study).filter((other) => this.own(other, path) === undefined);
    const values = heirs.map((other) => this.resolved(other, path));
    return values.every((value) => JSON.stringify(value) === JSON.stringify(values[0])) ? values[0] : undefined;
  }

  children(parent: Row): Row[] {
    const rows = new Map<string, Row>();
    const add = (name: string, column: number, notes: Note[]) => {
      const path = [...parent.path, name];
      const row = rows.get(name) ?? { path, key: path.join("."), notes: new Map<number, Note[]>(), parent };
      // The job of a mix or a neighbour is declared only once, at the top.
      const isJob = name === "workload" && notes[0]?.form === "anything";
      row.notes.set(column, [
        ...(row.notes.get(column) ?? []),
        ...(isJob ? this.keys.filter((it) => it.name === name) : notes),
      ]);
      rows.set(name, row);
    };
    for (const [column, notes] of parent.notes) {
      const value = this.stated(column, parent.path);
      const names = typeof value === "object" && value !== null ? Object.keys(value) : [];
      for (const { form, inner, section } of notes) {
        const isOpenedList =
          form === "list" && Array.isArray(value) && names.length <= longestOpenedList && inner[0].form === "object";
        if (isOpenedList || (form === "map" && isObject(value))) {
          for (const name of names) if (name !== "base") add(name, column, inner);
        }
        if (form !== "object" || Array.isArray(value)) continue;
        for (const note of inner) {
          const isChosenAbove = note.name === "base" && section !== "";
          if (!isChosenAbove && this.applies(note, inner, column, parent.path)) add(note.name, column, [note]);
        }
        // A key that should not be there needs a field from which to clear it.
        for (const name of names) if (name !== "base" && !rows.get(name)?.notes.has(column)) add(name, column, []);
      }
    }
    return [...rows.values()];
  }

  /** The common keys under a row, those that the study states or must state, and those asked for. */
  essentials(parent: Row, asked: string[]): Row[] {
    const leadsTo = (row: Row, key: string) => key.startsWith(`${row.key}.`);
    const walk = (row: Row): Row[] => {
      const values = this.columns.map((column) => this.stated(column, row.path));
      const holdsMore = values.some((value) => typeof value === "object");
      const hasCommon = [...commonKeys.keys(), ...asked].some((key) => leadsTo(row, key));
      const inner = holdsMore || hasCommon ? this.children(row).flatMap(walk) : [];
      const isStated = values.some((value) => (isObject(value) ? "base" in value : value !== undefined));
      const isRequired =
        row.parent === parent && [...row.notes.values()].flat().some(({ usual }) => usual === "required");
      const isCommon = commonKeys.has(row.key) && !this.isDisplaced(row);
      const standsAlone = inner.length === 0 && (holdsMore || isRequired);
      const isShown = asked.includes(row.key) || isCommon || standsAlone || (isStated && !values.some(Array.isArray));
      return isShown ? [row, ...inner] : inner;
    };
    const order = [...commonKeys.keys()];
    const rank = (row?: Row): number => (row ? order.indexOf(row.key) + 1 || rank(row.parent) : order.length + 1);
    return (parent === this.root ? this.others() : this.children(parent))
      .flatMap(walk)
      .sort((a, b) => rank(a) - rank(b));
  }

  /** The top-level keys that are not the job, the cluster or its cost, and that have no other place on the page. */
  others(): Row[] {
    const elsewhere = ["workload", "cluster", "cost", "variants", "version", "name", "$schema"];
    return this.children(this.root).filter(({ key }) => !elsewhere.includes(key));
  }

  search(words: string): Row[] {
    const wanted = words.toLowerCase().split(/\s+/);
    const all = (row: Row): Row[] => this.children(row).flatMap((child) => [child, ...all(child)]);
    const matches = (text: string) => wanted.every((word) => text.toLowerCase().includes(word));
    const named = (row: Row) => `${row.key} ${labelOf(row.path)}`;
    const meant = (row: Row) => [...row.notes.values()].flat()[0]?.meaning ?? "";
    const rows = all(this.root).filter((row) => row.key !== "variants" && matches(`${named(row)} ${meant(row)}`));
    return rows.sort((a, b) => Number(matches(named(b))) - Number(matches(named(a)))).slice(0, mostFound);
  }

  /** A cluster of groups has no server of its own, and a design is asked for only by stating it. */
  private isDisplaced({ key }: Row): boolean {
    if (key.startsWith("design.")) return this.stated(shared, ["design"]) === undefined;
    return /^cluster\.(node|gpus)/.test(key) && this.stated(shared, ["cluster", "groups"]) !== undefined;
  }

  /** A condition reads like "kind: science, code: hpl", "kind: a or b" or "kind: any but a". Any other holds. */
  private applies(note: Note, siblings: Note[], column: number, path: Path): boolean {
    return [...note.condition.matchAll(/(\w+): (any but )?([^,]+)/g)].every(([, name, but, values]) => {
      const usual = /^`(.*)`$/.exec(siblings.find((sibling) => sibling.name === name)?.usual ?? "")?.[1];
      const value = this.stated(column, [...path, name]) ?? this.resolved(column, [...path, name]) ?? usual;
      return typeof value !== "string" || values.split(/[\s:]+/).includes(value) !== Boolean(but);
    });
  }
}
