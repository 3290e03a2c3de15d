// The screen that shows what Rackcast understands of each dropped file, and makes a study of them.
import { brand, button, fill, h, pickFiles, reportHtml } from "../dom";
import type { Store } from "../model/store";
import { at, nameOf, setKey, shared } from "../model/study";
import { call, faultOf, placedFaultWords } from "../server";
import type { Study } from "../types";

interface Dropped {
  file: Blob;
  card: HTMLElement;
  study?: Study; // where the file is a scenario
}

export function dropZone(take: (files: File[]) => void): HTMLElement {
  const kinds = [
    "A job's script or config, or its log",
    "A vendor's price sheet",
    "A cluster's topology, or its job history",
    "A study that you saved",
  ];
  return h(
    "div.ui-drop",
    {},
    h("strong", {}, "Drop files here"),
    h("ul", {}, ...kinds.map((kind) => h("li", {}, kind))),
    button("ui-button", "Choose files…", () => {
      pickFiles(true, take);
    }),
    h("small", {}, "They stay on this computer."),
  );
}

async function asStudy(path: string, file: Blob): Promise<Study | undefined> {
  const study = await call("read", { path, scenario: file }).catch(() => undefined);
  const isScenario = study && (study.candidates.length > 0 || at(study.base, ["cluster"]) !== undefined);
  return isScenario ? study : undefined;
}

export class DroppedFiles {
  private readonly dropped = new Map<string, Dropped>();
  private readonly list = h("div");
  private readonly problem = h("p.ui-problem", { role: "alert", hidden: true });
  private readonly gpus = h("input", { type: "number", min: "1", max: "1000000", placeholder: "As the files say" });
  private readonly size = h("label.ui-field", {}, h("span", {}, "Predict for how many GPUs?"), this.gpus);
  private readonly make = button("ui-button.ui-primary", "Make a study of these", () => void this.makeStudy());
  readonly element = h(
    "div.ui-start",
    { role: "main", tabindex: "-1" },
    h(
      "div.ui-hero",
      {},
      brand(),
      h("h1", {}, "Your files"),
      h("p", {}, "Check that Rackcast has read them as you meant."),
    ),
    h(
      "div.ui-page.ui-files",
      {},
      h(
        "div",
        {},
        this.list,
        this.problem,
        h("p.ui-actions", {}, this.make, h("a", { href: "#start" }, "Back to the start")),
      ),
      h(
        "div.ui-card",
        {},
        dropZone((files) => void this.add(files)),
        this.size,
      ),
    ),
  );

  constructor(
    private readonly store: Store,
    private readonly open: (study: Study, files: Map<string, Blob>) => void,
  ) {
    this.show();
  }

  async add(files: File[]): Promise<void> {
    if (location.hash !== "#files") this.dropped.clear();
    location.hash = "#files";
    await Promise.all(files.map((file) => this.read(file)));
    if (this.dropped.size === 1 && this.scenario()) await this.makeStudy();
  }

  private scenario(): Study | undefined {
    return [...this.dropped.values()].find(({ study }) => study)?.study;
  }

  private async read(source: File): Promise<void> {
    const { name } = source;
    const body = h("div", { "aria-busy": "true" }, h("p.faint", {}, "Reading…"));
    const remove = () => {
      this.dropped.delete(name);
      this.show();
    };
    const heading = h(
      "div.ui-file-name",
      {},
      h("h2", {}, name),
      button("ui-link", "Remove", remove, { "aria-label": `Remove ${name}` }),
    );
    const entry: Dropped = { file: source, card: h("div.ui-card.ui-file", {}, heading, body) };
    this.dropped.set(name, entry);
    this.show();
    const largest = 30 << 20;
    const tooLarge = "It is over 30 MB. Put it in the folder in which Rackcast was started, and name it in the study.";
    // A copy, since the browser refuses to read a file that has changed since it was dropped.
    const bytes = source.size > largest ? undefined : await source.arrayBuffer().catch(() => undefined);
    if (bytes) {
      entry.file = new Blob([bytes]);
      entry.study = await asStudy(name, entry.file);
      fill(body, entry.study ? h("p", {}, "A Rackcast study.") : await this.described(name, entry.file));
    } else {
      fill(
        body,
        h("p.ui-problem", {}, source.size > largest ? tooLarge : "It cannot be read. Drop files, not folders."),
      );
    }
    body.removeAttribute("aria-busy");
    this.show();
  }

  private async described(path: string, file: Blob): Promise<HTMLElement> {
    try {
      const view = await call("inspect", { path, files: new Map([[path, file]]) });
      return h(
        "div",
        {},
        h("p", {}, h("b", {}, view.subtitle), " ", view.verdict),
        ...view.warnings.map((warning) => h("p.ui-warning", {}, warning)),
        h("details", {}, h("summary", {}, "What it says"), ...view.sections.map(({ html }) => reportHtml(html))),
      );
    } catch (error) {
      return (await this.asPriceSheet(path, file)) ?? h("p.ui-problem", {}, placedFaultWords(faultOf(error)));
    }
  }

  /** `inspect` knows no price sheets, but `init` does. */
  private async asPriceSheet(path: string, file: Blob): Promise<HTMLElement | undefined> {
    const key = ["cost", "prices"];
    const made = await call("init", { files: new Map([[path, file]]) }).catch(faultOf);
    if ("problem" in made) return h("p.ui-problem", {}, placedFaultWords(made));
    if (at(made.base, key) !== path) return undefined;
    const { store } = this;
    const use = () => {
      store.change((study) => setKey(study, shared, key, path));
      store.addFile(path, file);
      location.hash = "#study";
    };
    return h(
      "div",
      {},
      h("p", {}, h("b", {}, "A price sheet."), " Its prices take the place of the catalog's."),
      store.isOpen && button("ui-link", `Use it in “${nameOf(store.study, shared)}”`, use),
    );
  }

  private show(): void {
    const cards = [...this.dropped.values()].map(({ card }) => card);
    fill(this.list, ...cards, cards.length === 0 && h("div.ui-card", {}, h("p.faint", {}, "There are no files yet.")));
    this.make.disabled = cards.length === 0 || this.list.querySelector("[aria-busy]") !== null;
    this.make.textContent = this.scenario() ? "Open the study" : "Make a study of these";
    this.size.hidden = this.scenario() !== undefined;
    this.problem.hidden = true;
  }

  private async makeStudy(): Promise<void> {
    const files = new Map([...this.dropped].map(([name, { file }]) => [name, file]));
    if (!this.size.hidden && !this.gpus.reportValidity()) return;
    const gpus = this.gpus.valueAsNumber || undefined;
    this.make.disabled = true;
    try {
      const saved = this.scenario();
      this.open(saved ?? (await call("init", { path: "study.json", gpus, files })), files);
    } catch (error) {
      this.problem.textContent = placedFaultWords(faultOf(error));
      this.problem.hidden = false;
    }
    this.make.disabled = false;
  }
}
