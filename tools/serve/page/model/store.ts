import { toast } from "../dom";
import type { Request } from "../server";
import type { Study } from "../types";
import { packFiles, packingVersion, unpackFiles, type PackedFiles } from "./packing";
import { nameOf, scenarioText, shared, usualCommand } from "./study";

const mostUndos = 100;
const roomForFiles = 2_000_000;

interface Saved {
  version: number;
  study: Study;
  past: Study[];
  future: Study[];
  command?: string;
  column: number;
}

export type Cause = "opened" | "typed" | "changed";

/** The commands that answer for one candidate. */
export const takesOneCandidate = (command: string): boolean => ["run", "plan", "parts"].includes(command);

function keep(storage: Storage, key: string, value: unknown): boolean {
  try {
    storage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    storage.removeItem(key); // an older copy must not pass for this one
    return false;
  }
}

/** The study that is open, with its history. A tab keeps its own over a reload, and a new tab is offered the last. */
export class Store {
  study: Study = { path: "", about: "", base: {}, candidates: [] };
  files = new Map<string, Blob>();
  /** The candidate that the sliders move, and that a question about one candidate takes. */
  column = shared;
  /** Who made the last change. */
  author = "";
  private past: Study[] = [];
  private future: Study[] = [];
  private chosenCommand?: string;
  private unsettled = false;
  private readonly listeners: ((cause: Cause) => void)[] = [];

  get isOpen(): boolean {
    return this.study.path !== "";
  }
  get canUndo(): boolean {
    return this.past.length > 0;
  }
  get canRedo(): boolean {
    return this.future.length > 0;
  }
  get command(): string {
    const command = this.chosenCommand ?? usualCommand(this.study);
    return command === "compare" && this.study.candidates.length === 0 ? "run" : command;
  }

  listen(listener: (cause: Cause) => void): void {
    this.listeners.push(listener);
  }

  /** Undo leads back to the study that was open. */
  open(study: Study, files = new Map<string, Blob>(), command?: string, column = shared): void {
    if (this.isOpen) this.remember();
    this.study = structuredClone(study);
    this.files = new Map([...this.files, ...files]);
    this.chosenCommand = command;
    this.column = column;
    this.author = "";
    this.announce("opened");
    this.saveFiles();
  }

  /** One author's changes are undone as one, until `settle`. */
  change(edit: (study: Study) => void, author = "", cause: Cause = "changed"): void {
    const changed = structuredClone(this.study);
    edit(changed);
    if (JSON.stringify(changed) === JSON.stringify(this.study)) return;
    if (!this.unsettled || author !== this.author) this.remember();
    this.study = changed;
    this.author = author;
    this.unsettled = author !== "";
    this.announce(cause);
  }

  settle(): void {
    this.unsettled = false;
  }

  undo(): void {
    this.travel(this.past, this.future);
  }
  redo(): void {
    this.travel(this.future, this.past);
  }

  choose(column: number, command = this.chosenCommand): void {
    this.column = column;
    this.chosenCommand = command;
    this.author = "";
    this.announce("changed");
  }

  /** After the change that names it. It may replace a file of that name. */
  addFile(name: string, file: Blob): void {
    this.files.set(name, file);
    this.announce("changed");
    this.saveFiles();
  }

  /** What the server is asked, with those of the files that the study names. */
  request(): Required<Pick<Request, "command" | "path" | "scenario" | "files">> & Request {
    const { study, command } = this;
    const scenario = scenarioText(study);
    // A Chakra trace is named by the common prefix of its files.
    const isNamed = (name: string) => scenario.includes(JSON.stringify(name).slice(1));
    const named = [...this.files].filter(([name]) => isNamed(name) || isNamed(name.replace(/\.\d+\.et(\.gz)?$/, "")));
    const takesOne = takesOneCandidate(command) && study.candidates.length > 0;
    const variant = takesOne ? nameOf(study, this.column) : undefined;
    return { command, variant, path: study.path, scenario, files: new Map(named) };
  }

  restore(): void {
    const storage = sessionStorage.getItem("rackcast") === null ? localStorage : sessionStorage;
    const saved = JSON.parse(storage.getItem("rackcast") ?? "null") as Saved | null;
    if (saved?.version !== packingVersion) return;
    ({
      study: this.study,
      past: this.past,
      future: this.future,
      command: this.chosenCommand,
      column: this.column,
    } = saved);
    this.files = unpackFiles(JSON.parse(storage.getItem("rackcast-files") ?? "[]") as PackedFiles);
    this.saveFiles();
  }

  private remember(): void {
    this.past = [...this.past.slice(1 - mostUndos), this.study];
    this.future = [];
  }

  private travel(from: Study[], to: Study[]): void {
    const study = from.pop();
    if (!study) return;
    to.push(this.study);
    const isAnother = study.path !== this.study.path;
    this.study = study;
    this.author = "";
    if (isAnother) this.chosenCommand = undefined;
    this.announce(isAnother ? "opened" : "changed");
  }

  private announce(cause: Cause): void {
    const count = this.study.candidates.length;
    if (!(this.column in this.study.candidates)) this.column = shared;
    if (takesOneCandidate(this.command) && count > 0 && this.column === shared) this.column = 0;
    const { study, past, future, chosenCommand: command, column } = this;
    const alone: Saved = { version: packingVersion, study, past: [], future: [], command, column };
    keep(localStorage, "rackcast", alone);
    const kept =
      keep(sessionStorage, "rackcast", { ...alone, past, future }) || keep(sessionStorage, "rackcast", alone);
    if (!kept) toast("This study is too large for the browser to keep. Download it before you reload.");
    for (const listener of this.listeners) listener(cause);
  }

  private saveFiles(): void {
    const { files } = this.request();
    void packFiles(files, roomForFiles).then((packed) => {
      keep(localStorage, "rackcast-files", packed);
      if (keep(sessionStorage, "rackcast-files", packed) && packed.length === files.size) return;
      toast("A file is too large for the browser to keep, so a reload will ask for it again.");
    });
  }
}
