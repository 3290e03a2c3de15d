// The report's sections, under one tab.
import { button, fill, h, reportHtml } from "../dom";
import type { View } from "../types";
import { withLabels } from "./labels";
import type { Tab } from "./workspace";

function notes(title: string, lines: string[]): HTMLElement | false {
  return lines.length > 0 && h("aside", {}, h("h2", {}, title), h("ul", {}, ...lines.map((line) => h("li", {}, line))));
}

export class Sections {
  readonly element = h("div.ui-sections");
  private view?: View;
  private tab?: Tab;
  private drawn = "";

  update(view: View | undefined, tab: Tab, remarks: string[]): void {
    if (view === this.view && tab === this.tab) return;
    const unfolded = tab === this.tab ? this.folds().map(({ open }) => open) : [];
    [this.view, this.tab] = [view, tab];
    this.element.dataset.tab = tab;
    const ofFiles = notes("What was made of your files", remarks.map(withLabels));
    if (!view) {
      fill(this.element, ...[0, 1, 2].map(() => h("div.ui-skeleton")));
      this.element.prepend(ofFiles || "");
      return;
    }
    const of = (name: string) => view.sections.filter((it) => it.tab === name).map(({ html }) => reportHtml(html));
    if (tab !== "answer") fill(this.element, ...of(tab));
    else {
      const figures = of("answer");
      const beforeDrawing = view.sections.some((it) => it.tab === "glance") ? 0 : 1;
      fill(
        this.element,
        reportHtml(view.figures),
        h("div.ui-glance", {}, ...of("glance")),
        ofFiles,
        ...figures.slice(0, beforeDrawing),
        this.drawing(view),
        ...figures.slice(beforeDrawing),
        notes("Read with care", view.warnings),
      );
    }
    for (const [index, fold] of this.folds().entries()) fold.open = unfolded[index] ?? false;
  }

  private folds(): HTMLDetailsElement[] {
    return [...this.element.querySelectorAll("details")];
  }

  /** One cluster at a time: the recommended one, until the user picks another. */
  private drawing(view: View): HTMLElement | undefined {
    const drawings = view.sections.filter(({ tab }) => tab === "clusters");
    if (drawings.length === 0) return undefined;
    const picture = h("div");
    const chips = drawings.map(({ title }, index) =>
      button("ui-chip", title, () => {
        this.drawn = title;
        show(index);
      }),
    );
    const show = (shown: number) => {
      fill(picture, reportHtml(drawings[shown].html));
      for (const [index, chip] of chips.entries()) chip.setAttribute("aria-pressed", String(index === shown));
    };
    const places = [this.drawn, view.leader].map((name) => drawings.findIndex(({ title }) => title === name));
    show(places.find((place) => place >= 0) ?? 0);
    const choice =
      chips.length > 1 && h("div.ui-chips", { role: "group", "aria-label": "The cluster to draw" }, ...chips);
    return h("div.ui-card.ui-drawing", {}, h("h2", {}, "The cluster, and where it binds"), choice, picture);
  }
}
