// The scenario file as text, for whatever the forms do not reach.
import { h } from "../dom";
import type { Store } from "../model/store";
import { scenarioText } from "../model/study";
import { call, faultOf, placedFaultWords } from "../server";
import type { Study } from "../types";

export class Source {
  private readonly text = h("textarea", {
    spellcheck: "false",
    "aria-label": "The scenario file",
    "aria-describedby": "source-problem",
  });
  private readonly problem = h("p.ui-problem", { id: "source-problem", role: "alert", hidden: true });
  readonly element = h(
    "div.ui-card.ui-source",
    {},
    h("h2", {}, "The scenario file"),
    h("p.faint", {}, "This is the study as the command line and Python read it. Changes here count as you type them."),
    this.text,
    this.problem,
  );
  private shown?: Study;
  private timer?: number;

  constructor(private readonly store: Store) {
    this.text.addEventListener("input", () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void this.read(), 400);
    });
    this.text.addEventListener("blur", store.settle.bind(store));
  }

  update(): void {
    const { study, author } = this.store;
    if (study === this.shown || author === "source") return;
    this.shown = study;
    this.text.value = scenarioText(study);
    this.problem.hidden = true;
  }

  private async read(): Promise<void> {
    const scenario = this.text.value;
    const read = await call("read", { path: this.store.study.path, scenario }).catch(faultOf);
    if (scenario !== this.text.value) return;
    this.problem.hidden = !("problem" in read);
    if ("problem" in read) this.problem.textContent = placedFaultWords(read);
    else this.store.change((study) => Object.assign(study, { base: read.base, candidates: read.candidates }), "source");
  }
}
