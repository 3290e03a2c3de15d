import { call, faultOf } from "../server";
import type { Fault, JsonObject, Progress, View } from "../types";
import type { Cause, Store } from "./store";
import { clustersOf, nameOf, shared } from "./study";

const pauseAfterTypingMs = 450;
/** So long an older request may run on, so that the charts follow a slider that is still moving. */
const graceMs = 500;

/** Keeps an answer to the store's study. One request runs at a time, so an old answer never replaces a newer one. */
export class Answers {
  /** The latest, which is of an earlier study unless the state is "current". */
  view?: View;
  state: "working" | "current" | "refused" | "cancelled" = "cancelled";
  fault?: Fault;
  progress?: Progress;
  private resolved = new Map<string, JsonObject>();
  private running?: { controller: AbortController; started: number };
  private waiting?: { timer: number; cause: Cause };
  private asked = "";
  private askedFiles: Blob[] = [];

  constructor(
    private readonly store: Store,
    private readonly onNews: () => void,
  ) {}

  /** A column with every default filled in, as it last was. */
  resolvedKeys(column: number): JsonObject | undefined {
    return this.resolved.get(this.keyOf(column));
  }

  /** Does nothing where the question is the same. */
  follow(cause: Cause): void {
    const request = this.store.request();
    const files = [...request.files.values()];
    const asked = JSON.stringify(request);
    const same = asked === this.asked && files.every((file) => this.askedFiles.includes(file));
    if (same && cause !== "opened") return;
    [this.asked, this.askedFiles] = [asked, files];
    if (cause === "opened") {
      this.stop();
      this.view = this.fault = undefined;
      this.resolved.clear();
    }
    clearTimeout(this.waiting?.timer);
    const grace = this.running ? this.running.started + graceMs - performance.now() : 0;
    const timer = setTimeout(() => void this.ask(), cause === "typed" ? pauseAfterTypingMs : grace);
    this.waiting = { timer, cause };
    this.state = "working";
  }

  private async ask(): Promise<void> {
    this.stop();
    const controller = new AbortController();
    const { signal } = controller;
    const keys = clustersOf(this.store.study).map((column) => this.keyOf(column));
    this.running = { controller, started: performance.now() };
    this.state = "working";
    const tell = (change: () => void) => {
      if (signal.aborted) return;
      change();
      this.onNews();
    };
    const onProgress = (progress: Progress) => {
      tell(() => (this.progress = progress));
    };
    const onResolved = (scenarios: (JsonObject | null)[]) => {
      tell(() => {
        for (const [index, scenario] of scenarios.entries()) if (scenario) this.resolved.set(keys[index], scenario);
      });
    };
    const outcome = await call("view", { ...this.store.request(), signal, onProgress, onResolved }).catch(faultOf);
    tell(() => {
      this.finish(outcome);
    });
  }

  retry(): void {
    this.fault = undefined;
    void this.ask();
    this.onNews();
  }

  cancel(): void {
    this.stop();
    this.state = "cancelled";
    this.onNews();
  }

  private keyOf(column: number): string {
    return column === shared ? "" : nameOf(this.store.study, column);
  }

  private finish(outcome: View | Fault): void {
    this.running = this.progress = undefined;
    if ("sections" in outcome) [this.view, this.fault] = [outcome, undefined];
    if (this.waiting) {
      if (this.waiting.cause !== "typed") void this.ask();
      return;
    }
    if ("problem" in outcome) this.fault = outcome;
    this.state = this.fault ? "refused" : "current";
  }

  private stop(): void {
    clearTimeout(this.waiting?.timer);
    this.running?.controller.abort();
    this.running = this.waiting = this.progress = undefined;
  }
}
