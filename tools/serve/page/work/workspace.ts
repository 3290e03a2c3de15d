// The screen of an open study: a bar, the sliders, and tabs of its answer and of its candidates.
import { arrange, button, h } from "../dom";
import { Answers } from "../model/answers";
import type { Store } from "../model/store";
import type { Setup } from "../types";
import { Candidates } from "./candidates";
import { Headline } from "./headline";
import { Sections } from "./sections";
import { Sliders } from "./sliders";
import { Source } from "./source";
import { Toolbar } from "./toolbar";

const tabs = {
  answer: "Answer",
  candidates: "Candidates",
  clusters: "Clusters",
  speed: "Speed",
  cost: "Cost",
  sources: "Sources",
  file: "Scenario file",
};
export type Tab = keyof typeof tabs;

export class Workspace {
  readonly element: HTMLElement;
  private tab = (sessionStorage.getItem("rackcast-tab") ?? "answer") as Tab;
  private readonly tabButtons = new Map<Tab, HTMLButtonElement>();
  private readonly panel = h("div.ui-panel", { role: "tabpanel", id: "panel" });
  private readonly answers;
  private readonly toolbar;
  private readonly sliders;
  private readonly headline;
  private readonly sections = new Sections();
  private readonly candidates;
  private readonly source;

  constructor(
    setup: Setup,
    private readonly store: Store,
  ) {
    this.answers = new Answers(store, () => {
      this.update();
    });
    this.toolbar = new Toolbar(store);
    this.sliders = new Sliders(store, this.answers);
    this.candidates = new Candidates(setup, store, this.answers);
    this.source = new Source(store);
    this.headline = new Headline(store, this.answers, () => {
      this.choose("candidates");
      this.candidates.showFault();
    });
    const tabRow = h("div.ui-tab-row", {}, this.tabList(), this.headline.status);
    const main = h("div.ui-main", { role: "main", tabindex: "-1" }, tabRow, this.headline.element, this.panel);
    this.element = h("div.ui-workspace", {}, this.toolbar.element, h("div.ui-columns", {}, this.sliders.element, main));
    store.listen((cause) => {
      if (cause === "opened") this.tab = "answer";
      this.answers.follow(cause);
      this.update();
    });
  }

  enter(): void {
    this.answers.follow("changed");
    this.update();
  }

  private choose(tab: Tab): void {
    this.tab = tab;
    this.update();
    this.tabButtons.get(tab)?.scrollIntoView({ block: "nearest", inline: "center" });
    scrollTo(0, 0);
  }

  private tabList(): HTMLElement {
    for (const [tab, label] of Object.entries(tabs) as [Tab, string][]) {
      const choose = () => {
        this.choose(tab);
      };
      this.tabButtons.set(
        tab,
        button("ui-tab", label, choose, { role: "tab", id: `tab-${tab}`, "aria-controls": "panel" }),
      );
    }
    const list = h("div.ui-tabs", { role: "tablist", "aria-label": "Views of the study" }, ...this.tabButtons.values());
    list.addEventListener("keydown", ({ key }) => {
      const shown = [...this.tabButtons].filter(([, { hidden }]) => !hidden);
      const now = shown.findIndex(([tab]) => tab === this.tab);
      const places: Partial<Record<string, number>> = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: -1 };
      const place = places[key];
      if (place === undefined) return;
      const [tab, next] = shown[(place + shown.length) % shown.length];
      this.choose(tab);
      next.focus();
    });
    return list;
  }

  private update(): void {
    const { view, state } = this.answers;
    const isEditor = (tab: Tab) => tab === "candidates" || tab === "file";
    const exists = (tab: Tab) =>
      tab === "answer" || isEditor(tab) || !view || view.sections.some((it) => it.tab === tab);
    if (!exists(this.tab)) this.tab = "answer";
    sessionStorage.setItem("rackcast-tab", this.tab);
    for (const [tab, element] of this.tabButtons) {
      element.hidden = !exists(tab);
      element.tabIndex = tab === this.tab ? 0 : -1;
      element.setAttribute("aria-selected", String(tab === this.tab));
    }
    this.element.dataset.state = state;
    this.element.dataset.shown = this.tab;
    this.panel.setAttribute("aria-labelledby", `tab-${this.tab}`);
    this.toolbar.update();
    this.sliders.update();
    this.headline.update(this.tab === "answer");
    const editor = this.tab === "candidates" ? this.candidates : this.tab === "file" ? this.source : undefined;
    if (editor) editor.update();
    else this.sections.update(view, this.tab, this.store.study.remarks ?? []);
    arrange(this.panel, [(editor ?? this.sections).element]);
  }
}
