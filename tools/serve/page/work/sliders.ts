// The panel beside the answer: the question that is asked, and the sliders.
import { arrange, button, h, setChoices, setText, type Choice } from "../dom";
import type { Answers } from "../model/answers";
import { takesOneCandidate, type Store } from "../model/store";
import { at, setKey, shared } from "../model/study";
import { dialsOf, type Dial } from "./dials";

const usualBudget = 5e6;
const idOf = ({ key, columns }: Dial) => `${key}:${columns.join()}`;

class Slider {
  private readonly input = h("input", { type: "range", min: "0" });
  private readonly name = h("span");
  private readonly reading = h("b");
  private readonly whose = h("small");
  readonly element = h("label.ui-slider", {}, this.name, this.reading, this.whose, this.input);
  private stops: number[] = [];

  constructor(
    store: Store,
    public dial: Dial,
  ) {
    this.input.dataset.key = dial.key;
    this.input.addEventListener("input", () => {
      const value = this.stops[this.input.valueAsNumber];
      this.showValue(value);
      store.change((study) => {
        this.dial.apply(study, value);
      }, idOf(this.dial));
    });
    this.input.addEventListener("change", store.settle.bind(store));
  }

  update(dial: Dial): void {
    this.dial = dial;
    // Its scale stays, so that the thumb does not jump back to the middle.
    if (!this.stops.includes(dial.value)) this.stops = dial.stops;
    this.input.max = String(this.stops.length - 1);
    this.input.valueAsNumber = this.stops.indexOf(dial.value);
    this.input.setAttribute("aria-label", [dial.label, dial.whose].filter(Boolean).join(", "));
    setText(this.name, dial.label);
    setText(this.whose, (this.whose.title = dial.whose));
    this.showValue(dial.value);
  }

  private showValue(value: number): void {
    setText(this.reading, this.dial.show(value));
    this.input.setAttribute("aria-valuetext", this.dial.show(value));
  }
}

export class Sliders {
  readonly element;
  private readonly question = h("select", { id: "question" });
  private readonly scope = h("select", { id: "scope" });
  private readonly scopeField = h("label.ui-field", {}, h("span", {}, "For"), this.scope);
  private readonly list = h("div");
  private readonly headings = new Map<string, HTMLElement>();
  private sliders = new Map<string, Slider>();

  constructor(
    private readonly store: Store,
    private readonly answers: Answers,
  ) {
    const questionField = h("label.ui-field", {}, h("span", {}, "Question"), this.question);
    // On a narrow screen the panel is a sheet at the foot, which this opens.
    const opener = button(
      "ui-sheet-opener.ui-narrow-only",
      "What if…",
      () => {
        opener.setAttribute("aria-expanded", String(this.element.classList.toggle("ui-open")));
      },
      { "aria-expanded": "false" },
    );
    const content = h("div.ui-side-content", {}, questionField, this.scopeField, this.list);
    this.element = h("div.ui-side", { role: "region", "aria-label": "What if" }, opener, content);
    this.question.addEventListener("change", () => {
      const command = this.question.value;
      if (command === "design") this.assumeBudget();
      store.choose(takesOneCandidate(command) ? store.column : shared, command);
    });
    this.scope.addEventListener("change", () => {
      store.choose(Number(this.scope.value));
    });
  }

  update(): void {
    this.showQuestion();
    const { study, column, command, author } = this.store;
    let dials = dialsOf(study, this.answers, column, command);
    // While one is in use its key's sliders stay as they were, lest it pass another's value and take that one along.
    const inUse = this.sliders.get(author)?.dial.key;
    const held = [...this.sliders.values()].map(({ dial }) => dial).filter(({ key }) => key === inUse);
    const place = dials.findIndex(({ key }) => key === inUse);
    if (place >= 0)
      dials = [...dials.slice(0, place), ...held, ...dials.slice(place).filter(({ key }) => key !== inUse)];

    const sliders = new Map<string, Slider>();
    const elements = dials.flatMap((dial, index) => {
      const slider = this.sliders.get(idOf(dial)) ?? new Slider(this.store, dial);
      if (!held.includes(dial)) slider.update(dial);
      sliders.set(idOf(dial), slider);
      return index > 0 && dials[index - 1].group === dial.group
        ? [slider.element]
        : [this.heading(dial.group), slider.element];
    });
    this.sliders = sliders;
    arrange(this.list, elements);
  }

  /** A search needs a limit. This one is about what the first candidate costs, and has a slider. */
  private assumeBudget(): void {
    const { base } = this.store.study;
    if (at(base, ["design"]) !== undefined || at(base, ["sweep"]) !== undefined) return;
    const price = this.answers.view?.prices[0]?.total ?? 0;
    const budget = price > 0 ? Number((1.1 * price).toPrecision(2)) : usualBudget;
    this.store.change((study) => setKey(study, shared, ["design", "budget_usd"], budget));
  }

  private heading(title: string): HTMLElement {
    const heading = this.headings.get(title) ?? h("h2", {}, title);
    this.headings.set(title, heading);
    return heading;
  }

  private showQuestion(): void {
    const { study, column, command } = this.store;
    const several = study.candidates.length > 0;
    const questions: (Choice | false)[] = [
      several && ["compare", "Which candidate is best?"],
      ["run", several ? "How does one of them do?" : "How does this cluster do?"],
      ["plan", "How is the job best split?"],
      ["parts", "What parts does it take?"],
      ["design", "What is the best cluster?"],
      (at(study.base, ["sweep"]) !== undefined || command === "sweep") && ["sweep", "What does the sweep show?"],
    ];
    setChoices(
      this.question,
      questions.filter((choice): choice is Choice => choice !== false),
      command,
    );
    const candidates = study.candidates.map(({ name }, index): Choice => [String(index), name]);
    const all: Choice[] = takesOneCandidate(command) ? [] : [[String(shared), "All candidates"]];
    setChoices(this.scope, [...all, ...candidates], String(column));
    this.scopeField.hidden = !several;
    this.scopeField.firstChild?.replaceWith(
      h("span", {}, takesOneCandidate(command) ? "Candidate" : "The sliders move"),
    );
  }
}
