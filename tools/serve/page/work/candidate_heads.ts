// The head of the form's table: each candidate's name, with Copy and Remove.
import { arrange, button, h, setText } from "../dom";
import type { Store } from "../model/store";
import { freeName, shared } from "../model/study";

class Head {
  readonly name = h("input", { "aria-label": "The candidate's name", autocomplete: "off" });
  private readonly problem = h("small.bad", { role: "alert" });
  private readonly copy;
  private readonly remove;
  readonly element;

  constructor(
    private readonly store: Store,
    private readonly column: number,
    focusOn: (column: number) => void,
  ) {
    this.copy = button("ui-link", "Copy", () => {
      store.change((study) => {
        const { name, patch } = study.candidates[column];
        study.candidates.splice(column + 1, 0, {
          name: freeName(study, `${name} copy`),
          patch: structuredClone(patch),
        });
      });
      focusOn(column + 1);
    });
    this.remove = button("ui-link", "Remove", () => {
      store.change((study) => study.candidates.splice(column, 1));
    });
    this.element = h("th", { scope: "col" }, this.name, this.problem, h("div", {}, this.copy, this.remove));
    this.name.addEventListener("input", this.rename.bind(this));
    this.name.addEventListener("blur", store.settle.bind(store));
  }

  private shown = "";

  update(): void {
    const { name } = this.store.study.candidates[this.column];
    this.copy.setAttribute("aria-label", `Copy ${name}`);
    this.remove.setAttribute("aria-label", `Remove ${name}`);
    if (name === this.shown) return;
    this.name.value = this.name.title = this.shown = name;
    this.complain("");
  }

  private complain(problem: string): void {
    setText(this.problem, problem);
    this.name.setAttribute("aria-invalid", String(problem !== ""));
  }

  private rename(): void {
    const name = this.name.value.trim();
    const isTaken = this.store.study.candidates.some((other, index) => index !== this.column && other.name === name);
    this.complain(isTaken ? "Another has this name." : name ? "" : "It needs a name.");
    if (isTaken || !name) return;
    this.shown = name;
    this.store.change((study) => (study.candidates[this.column].name = name), `name:${String(this.column)}`, "typed");
  }
}

export class CandidateHeads {
  readonly element = h("tr");
  private readonly corner = h("td");
  private readonly sharedHead = h("th.ui-shared", { scope: "col" });
  private readonly heads: Head[] = [];

  constructor(
    private readonly store: Store,
    private readonly show: (column: number) => void,
  ) {}

  /** A study without candidates gains two: itself, and the new one. */
  add(): void {
    this.store.change((study) => {
      if (study.candidates.length === 0) study.candidates.push({ name: "First candidate", patch: {} });
      study.candidates.push({ name: freeName(study, "New candidate"), patch: {} });
    });
    this.focusOn(this.heads.length - 1);
  }

  update(shown: number): void {
    const count = this.store.study.candidates.length;
    while (this.heads.length < count) this.heads.push(new Head(this.store, this.heads.length, this.focusOn.bind(this)));
    this.heads.length = count;
    this.sharedHead.replaceChildren(
      count > 0 ? "Shared" : "This cluster",
      h("small", {}, count > 0 ? "unless one differs" : ""),
    );
    this.sharedHead.classList.toggle("ui-shown", shown === shared);
    for (const [column, head] of this.heads.entries()) {
      head.update();
      head.element.classList.toggle("ui-shown", shown === column);
    }
    arrange(this.element, [this.corner, this.sharedHead, ...this.heads.map(({ element }) => element)]);
  }

  private focusOn(column: number): void {
    this.show(column);
    this.heads[column].name.focus();
    this.heads[column].name.select();
  }
}
