// The form: a row for each key, and a column for each candidate.
import { arrange, button, h, setChoices, setText, type Choice } from "../dom";
import type { Answers } from "../model/answers";
import type { Store } from "../model/store";
import { nameOf, setKey, shared } from "../model/study";
import { faultWords } from "../server";
import type { Setup } from "../types";
import { CandidateHeads } from "./candidate_heads";
import { Field, plainWords } from "./fields";
import { commonKeys, fullerHelp, labelOf, nameInWords } from "./labels";
import { faultColumn, isMap, Rows, type Row } from "./rows";

const groups = { cluster: "The cluster", cost: "The cost", workload: "The job", "": "Failures, storage and the rest" };
const deepestIndent = 4;

interface Line {
  element: HTMLElement;
  label: HTMLElement;
  help: HTMLElement;
  fields: Field[];
}

function helpOf(row: Row): string {
  const notes = [...row.notes.values()].flat();
  if (notes.length === 0) return "This key does not belong here, so clear it";
  const [{ meaning, form, inner, sample }] = notes;
  const example = form === "list" ? inner[0].sample : form === "scalar" ? sample : "";
  return (fullerHelp.get(row.key) ?? plainWords(meaning)) + (example ? `; like ${example}` : "");
}

export class Candidates {
  readonly element;
  private readonly heads;
  private readonly search = h("input", {
    type: "search",
    placeholder: "Find a setting",
    "aria-label": "Find a setting",
  });
  /** A narrow screen has room for one column. */
  private readonly shownColumn = h("select.ui-narrow-only", { "aria-label": "The column to show" });
  private readonly body = h("tbody");
  private readonly problem = h("p.ui-problem", { id: "field-problem" });
  private readonly problemCell = h("td", {}, this.problem);
  private readonly problemLine = h("tr.ui-wide", {}, this.problemCell);
  private readonly opened = new Set<string>();
  private readonly lines = new Map<string, Line>();
  private readonly wideLines = new Map<string, HTMLElement>();

  constructor(
    private readonly setup: Setup,
    private readonly store: Store,
    private readonly answers: Answers,
  ) {
    this.heads = new CandidateHeads(store, this.show.bind(this));
    const add = button("ui-button.ui-primary", "Add a candidate", this.heads.add.bind(this.heads), { id: "add" });
    this.element = h(
      "div.ui-card.ui-candidates",
      {},
      h(
        "div.ui-actions",
        {},
        h("p.faint", {}, "A grey value is inherited or usual. Type over it to make a candidate differ."),
        this.shownColumn,
        this.search,
        add,
      ),
      h("div.ui-grid", {}, h("table", {}, h("thead", {}, this.heads.element), this.body)),
    );
    for (const control of [this.search, this.shownColumn]) control.addEventListener("input", this.update.bind(this));
  }

  showFault(): void {
    const { fault } = this.answers;
    this.search.value = "";
    if (fault) this.show(faultColumn(this.store.study, fault));
    const field = this.body.querySelector<HTMLElement>("[aria-invalid=true]");
    (field ?? this.problem).scrollIntoView({ block: "center", inline: "center" });
    field?.focus();
  }

  update(): void {
    const { study } = this.store;
    const rows = new Rows(this.setup.keys, study, this.answers);
    const choices = rows.columns.map((column): Choice => [
      String(column),
      column === shared ? "Shared by all" : nameOf(study, column),
    ]);
    const shown = choices.find(([value]) => value === this.shownColumn.value)?.[0] ?? String(shared);
    setChoices(this.shownColumn, choices, shown);
    this.heads.update(Number(shown));

    const words = this.search.value.trim();
    const listed = words
      ? this.found(rows, words)
      : Object.entries(groups).flatMap(([key, title]) => this.group(rows, key, title));
    const faulty = this.faultyRow(listed);
    const elements = listed.flatMap((item) => {
      if (item instanceof HTMLElement) return [item];
      const line = this.line(item, rows, item === faulty, Number(shown), words === "");
      return item === faulty ? [line, this.problemLine] : [line];
    });
    if (this.answers.fault?.key && !faulty) elements.unshift(this.problemLine);
    if (this.answers.fault) setText(this.problem, faultWords(this.answers.fault));
    for (const line of [...this.wideLines.values(), this.problemLine]) {
      line.firstElementChild?.setAttribute("colspan", String(rows.columns.length + 1));
    }
    arrange(this.body, elements);
    const kept = new Set(elements);
    for (const [key, { element }] of this.lines) if (!kept.has(element)) this.lines.delete(key);
  }

  private show(column: number): void {
    this.update();
    this.shownColumn.value = String(column);
    this.update();
  }

  private found(rows: Rows, words: string): (Row | HTMLElement)[] {
    const found = rows.search(words);
    return found.length > 0 ? found : [this.wide("none", () => h("p.faint", {}, "No setting has those words."))];
  }

  /** The deepest of the rows that is, or holds, the key at fault. */
  private faultyRow(listed: (Row | HTMLElement)[]): Row | undefined {
    const key = `${this.answers.fault?.key ?? ""}.`;
    const holders = listed.filter(
      (item): item is Row => !(item instanceof HTMLElement) && key.startsWith(`${item.key}.`),
    );
    return holders.sort((a, b) => b.key.length - a.key.length)[0];
  }

  private toggle(key: string): void {
    if (!this.opened.delete(key)) this.opened.add(key);
    this.update();
  }

  private isOpen(key: string): boolean {
    return this.opened.has(key) || (this.answers.fault?.key.startsWith(`${key}.`) ?? false);
  }

  private wide(key: string, make: () => HTMLElement): HTMLElement {
    const line = this.wideLines.get(key) ?? h("tr.ui-wide", {}, h("td", {}, make()));
    this.wideLines.set(key, line);
    return line;
  }

  private group(rows: Rows, key: string, title: string): (Row | HTMLElement)[] {
    const top = rows.children(rows.root).find((row) => row.key === key) ?? rows.root;
    const inFull = this.opened.has(`all:${key}`);
    const toggle = this.toggle.bind(this, `all:${key}`);
    const heading = this.wide(`all:${key}`, () =>
      h(
        "div.ui-group",
        {},
        h("h2", {}, title),
        button("ui-link", "All settings", toggle, { "aria-label": `All settings: ${title}` }),
      ),
    );
    heading.querySelector("button")?.setAttribute("aria-expanded", String(inFull));
    const tree = (row: Row): (Row | HTMLElement)[] =>
      this.isOpen(row.key)
        ? [row, ...rows.children(row).flatMap(tree), ...(isMap(row) ? [this.adder(row)] : [])]
        : [row];
    if (inFull) return [heading, ...(key ? rows.children(top) : rows.others()).flatMap(tree)];
    // A field stays while it is in use, though it has just been emptied.
    const inUse = document.activeElement?.getAttribute("data-field")?.replace(/^-?\d+:/, "") ?? "";
    return [heading, ...rows.essentials(top, [this.answers.fault?.key ?? "", inUse])];
  }

  /** Gives a map, such as the groups of nodes or the jobs of a mix, one more entry. */
  private adder(row: Row): HTMLElement {
    return this.wide(`add:${row.key}`, () => {
      const name = h("input", {
        placeholder: "A new name",
        "aria-label": `A new name in ${labelOf(row.path)}`,
        required: true,
      });
      const form = h("form.ui-actions.ui-adder", {}, name, h("button.ui-button", {}, "Add"));
      const holdsObjects = [...row.notes.values()]
        .flat()
        .some(({ form: shape, inner }) => shape === "map" && inner[0].form !== "scalar");
      form.addEventListener("submit", (event) => {
        event.preventDefault();
        const path = [...row.path, name.value.trim()];
        this.opened.add(path.join("."));
        name.value = "";
        this.store.change((study) => {
          setKey(study, shared, path, holdsObjects ? {} : 1);
        });
      });
      return form;
    });
  }

  private line(row: Row, rows: Rows, atFault: boolean, shown: number, grouped: boolean): HTMLElement {
    const { study } = this.store;
    const inTree = grouped && this.opened.has(`all:${row.path[0] in groups ? row.path[0] : ""}`);
    const opens = inTree && (isMap(row) || rows.children(row).length > 0);
    const key = JSON.stringify([row.path, rows.columns.length, inTree, opens]);
    const line = this.lines.get(key) ?? this.newLine(row, rows.columns, inTree, opens);
    this.lines.set(key, line);
    if (opens) line.label.setAttribute("aria-expanded", String(this.isOpen(row.key)));
    setText(line.help, helpOf(row));
    line.help.title = `${helpOf(row)} (${row.key})`;
    const faulty = atFault && this.answers.fault ? faultColumn(study, this.answers.fault) : undefined;
    for (const [index, column] of rows.columns.entries()) {
      const label = `${labelOf(row.path)}, ${column === shared ? "shared" : nameOf(study, column)}`;
      line.fields[index].update(
        row,
        rows,
        label,
        column === faulty ? this.problem.id : line.help.id,
        column === faulty,
      );
      line.fields[index].element.classList.toggle("ui-shown", column === shown);
    }
    return line.element;
  }

  private newLine(row: Row, columns: number[], inTree: boolean, opens: boolean): Line {
    const { path, parent } = row;
    const words = inTree ? (commonKeys.get(row.key) ?? nameInWords(path[path.length - 1])) : labelOf(path);
    const label = opens ? button("ui-opener", words, this.toggle.bind(this, row.key)) : h("span", {}, words);
    const help = h("small", { id: `help-${encodeURIComponent(row.key)}` });
    const remove = () => {
      this.store.change((study) => {
        for (const column of columns) setKey(study, column, path);
      });
    };
    const removal =
      inTree && parent && isMap(parent) && button("ui-link", "Remove", remove, { "aria-label": `Remove ${words}` });
    const depth = inTree ? Math.min(deepestIndent, path.length - (path[0] in groups ? 2 : 1)) : 0;
    const fields = columns.map((column) => new Field(this.setup, this.store, row, column));
    const heading = h("th", { scope: "row", "data-depth": String(depth) }, label, removal, help);
    return { element: h("tr", {}, heading, ...fields.map(({ element }) => element)), label, help, fields };
  }
}
