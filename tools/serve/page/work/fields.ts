// One key of one column: a list of choices, a line of text, or nothing for a key that only holds others.
import { h, pickFiles, setChoices, toast, type Choice } from "../dom";
import { usualJobs, usualModel } from "../model/jobs";
import type { Store } from "../model/store";
import { at, isObject, setKey, shared } from "../model/study";
import type { Json, Note, Setup, Study } from "../types";
import type { Row, Rows } from "./rows";

// Values of a list of choices that no user's name can be.
const described = "\0described";
const chooseFile = "\0file";

export const plainWords = (text: string): string => text.replaceAll("`", "");

function wordsOf(notes: Note[], setup: Setup): Choice[] {
  const choices = notes.flatMap(({ form, kind, choices: names, word, section, inner }): Choice[] => {
    const same = (name: string): Choice => [name, name];
    if (form === "scalar" && kind === "flag") return [["true", "yes"], ["false", "no"], ...(word ? [same(word)] : [])];
    if (form === "scalar") return [...names, word].filter(Boolean).map(same);
    const bases = section ? inner.filter(({ name }) => name === "base").flatMap((base) => base.choices) : [];
    return [...(setup.catalog[section] ?? []).map(({ name }) => name), ...bases].map(same);
  });
  return [...new Map(choices)];
}

const takesAFile = (notes: Note[]) => notes.some(({ form, section }) => form === "file" || section !== "");

function controlOf(notes: Note[], value: Json | undefined, setup: Setup): "text" | "choice" | "none" {
  const isOpenEnded = ({ form, kind }: Note) =>
    form === "anything" || (form === "scalar" && kind !== "choice" && kind !== "flag");
  if (notes.length === 0 || notes.some(isOpenEnded) || Array.isArray(value)) return "text";
  if (takesAFile(notes)) return "choice";
  if (notes.some(({ form }) => form === "list")) return "text";
  return wordsOf(notes, setup).length > 0 ? "choice" : "none";
}

function asText(value: Json | undefined): string {
  if (value === undefined || value === null) return "";
  if (typeof value !== "object") return String(value);
  return Array.isArray(value) && value.every((item) => typeof item !== "object")
    ? value.join(", ")
    : JSON.stringify(value);
}

/** Whatever is not plainly a number or a list stays text, which the server reads ("400 Gb/s", "2T") or refuses. */
function fromText(typed: string, notes: Note[]): Json | undefined {
  const text = typed.trim();
  if (text === "") return undefined;
  if (notes.length > 0 && notes.every(({ form, kind }) => form === "scalar" && kind === "text")) return text;
  try {
    return JSON.parse(text) as Json;
  } catch {
    const items = text.split(/,(?!\d{3}\b)/);
    const isList = items.length > 1 && !/^[[{]/.test(text) && notes.some(({ form }) => form === "list");
    return isList ? items.map((item) => fromText(item, []) ?? "") : text;
  }
}

function nameOfValue(value: Json | undefined): string {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (!isObject(value)) return asText(value);
  return asText(at(value, ["base"]) ?? at(value, ["name"])) || "as below";
}

export class Field {
  readonly element = h("td");
  private control?: HTMLInputElement | HTMLSelectElement;
  private readonly id;
  private row;
  private rows?: Rows;

  constructor(
    private readonly setup: Setup,
    private readonly store: Store,
    row: Row,
    private readonly column: number,
  ) {
    this.row = row;
    this.id = `${String(column)}:${row.key}`;
  }

  update(row: Row, rows: Rows, label: string, describedBy: string, atFault: boolean): void {
    [this.row, this.rows] = [row, rows];
    const notes = row.notes.get(this.column);
    const own = rows.own(this.column, row.path);
    const kind = notes ? controlOf(notes, rows.stated(this.column, row.path), this.setup) : "none";
    // A field that is being typed in stays as it is, whatever it now holds.
    const isTyping = this.store.author === this.id && this.control instanceof HTMLInputElement;
    const control = isTyping ? this.control : this.controlFor(kind);
    if (!control) return;
    control.setAttribute("aria-label", label);
    control.setAttribute("aria-describedby", describedBy);
    control.setAttribute("aria-invalid", String(atFault));
    control.classList.toggle("ui-stated", own !== undefined);
    const fallback = this.fallback(rows, notes ?? []);
    if (control instanceof HTMLSelectElement) this.showChoices(control, notes ?? [], own, fallback);
    else {
      const holdsKeys = isObject(own) && notes?.some(({ form }) => form === "object");
      control.placeholder = holdsKeys ? "as below" : fallback;
      if (!isTyping) control.value = holdsKeys ? "" : asText(own);
    }
    control.title = own === undefined ? fallback : "";
  }

  /** What an empty field stands for. */
  private fallback(rows: Rows, notes: Note[]): string {
    const { path } = this.row;
    const isEmpty = rows.own(this.column, path) === undefined;
    const stated = rows.stated(isEmpty ? this.column : shared, path);
    if (this.column !== shared && stated !== undefined) return nameOfValue(stated);
    const resolved = isEmpty ? rows.resolved(this.column, path) : undefined;
    const known = isObject(resolved) ? (at(resolved, ["name"]) ?? at(resolved, ["base"])) : resolved;
    const usual = plainWords(notes[0]?.usual ?? "");
    return nameOfValue(known) || (usual.startsWith("required") ? "not set" : usual || "none");
  }

  private showChoices(select: HTMLSelectElement, notes: Note[], own: Json | undefined, fallback: string): void {
    const value = isObject(own) ? asText(at(own, ["base"])) || described : asText(own);
    const choices = wordsOf(notes, this.setup);
    if (value && !choices.some(([choice]) => choice === value)) choices.unshift([value, nameOfValue(own)]);
    if (takesAFile(notes)) choices.push([chooseFile, "From a file…"]);
    const unset = own === undefined ? fallback : this.column === shared ? "(the usual)" : "(as shared)";
    setChoices(select, [["", unset], ...choices], value);
  }

  private controlFor(kind: "text" | "choice" | "none"): HTMLInputElement | HTMLSelectElement | undefined {
    const tag = kind === "text" ? "input" : kind === "choice" ? "select" : undefined;
    if (this.control?.localName === tag) return this.control;
    const control = tag && h(tag, { "data-field": this.id, autocomplete: "off", spellcheck: "false" });
    this.element.replaceChildren(...(control ? [control] : []));
    control?.addEventListener("blur", this.store.settle.bind(this.store));
    control?.addEventListener("input", () => {
      if (kind === "choice") this.choose(control.value);
      else this.set(fromText(control.value, this.row.notes.get(this.column) ?? []), this.id);
    });
    return (this.control = control);
  }

  private choose(choice: string): void {
    if (choice === described) return;
    if (choice !== chooseFile) {
      this.set(choice === "true" || choice === "false" ? choice === "true" : choice || undefined);
      return;
    }
    this.store.choose(this.store.column); // shows the old choice again, in case no file is picked
    pickFiles(false, ([file]) => {
      file.arrayBuffer().then(
        (bytes) => {
          this.set(file.name);
          this.store.addFile(file.name, new Blob([bytes]));
        },
        () => {
          toast(`${file.name} cannot be read.`);
        },
      );
    });
  }

  private set(value: Json | undefined, typist = ""): void {
    const edit = (study: Study) => {
      if (value !== undefined) this.prepareParent(study, value);
      setKey(study, this.column, this.row.path, value);
    };
    this.store.change(edit, typist, typist ? "typed" : "changed");
  }

  private prepareParent(study: Study, value: Json): void {
    const { row, rows, column } = this;
    const { parent } = row;
    if (!rows || !parent?.parent) return;
    const notes = parent.notes.get(column) ?? [];
    const stated = rows.stated(column, parent.path);
    const bases = notes.flatMap(({ inner }) => inner).filter(({ name }) => name === "base");
    if (row.key.endsWith("workload.kind") && typeof value === "string") {
      // The keys of one kind of job mean nothing to another.
      const model = at(stated, ["model"]);
      const gpus = rows.resolved(column, ["cluster", "nodes"]);
      const jobs = usualJobs(typeof model === "string" ? model : usualModel, 8 * (typeof gpus === "number" ? gpus : 8));
      const isSame = value === (at(stated, ["kind"]) ?? "training");
      if (!isSame) setKey(study, column, parent.path, jobs[value] ?? { kind: value });
    } else if (bases.some(({ choices }) => choices.includes("auto"))) {
      // Fixing one key of a searched plan leaves the others to the search.
      if (stated === undefined || stated === "auto") setKey(study, column, parent.path, "auto");
    } else if (typeof rows.own(column, parent.path) === "string" && !notes.some(({ section }) => section)) {
      setKey(study, column, parent.path); // a word that is no base for keys
    }
  }
}
