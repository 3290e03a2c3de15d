// The study's name, undo, its link and its downloads.
import { brand, button, h, toast } from "../dom";
import { packFiles, packingVersion, packLink } from "../model/packing";
import type { Store } from "../model/store";
import { nameOf, setKey, shared } from "../model/study";
import { call, faultOf, placedFaultWords } from "../server";

const roomInALink = 200_000;

function save(name: string, text: string, type: string): void {
  const href = URL.createObjectURL(new Blob([text], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => {
    URL.revokeObjectURL(href);
  }, 60_000);
}

export class Toolbar {
  readonly element: HTMLElement;
  private readonly name = h("input.ui-title", { "aria-label": "The study's name", placeholder: "Untitled study" });
  private readonly undo;
  private readonly redo;

  constructor(private readonly store: Store) {
    const action = (label: string, title: string, act: () => void) =>
      button("ui-bar-button", label, act, { title, id: label.toLowerCase() });
    this.undo = action("Undo", "Undo (Ctrl+Z)", store.undo.bind(store));
    this.redo = action("Redo", "Redo (Ctrl+Shift+Z)", store.redo.bind(store));
    const link = action("Link", "A link that holds this study", () => void this.showLink());
    this.element = h(
      "div.ui-bar",
      { role: "banner" },
      brand(),
      this.name,
      this.undo,
      this.redo,
      link,
      this.downloads(),
    );
    this.name.addEventListener("input", () => {
      const rename = this.name.value || undefined;
      store.change(
        (study) => {
          setKey(study, shared, ["name"], rename);
        },
        "name",
        "typed",
      );
    });
    addEventListener("keydown", this.takeShortcut.bind(this));
  }

  update(): void {
    const { study, author, canUndo, canRedo } = this.store;
    if (author !== "name") this.name.value = nameOf(study, shared);
    if (this.element.isConnected) document.title = `${nameOf(study, shared)} - Rackcast`;
    // Not `disabled`, which would drop the keyboard's focus.
    this.undo.setAttribute("aria-disabled", String(!canUndo));
    this.redo.setAttribute("aria-disabled", String(!canRedo));
  }

  private takeShortcut(event: KeyboardEvent): void {
    const key = event.key.toLowerCase();
    const isOurs = (event.ctrlKey || event.metaKey) && (key === "z" || key === "y") && this.element.isConnected;
    if (!isOurs || event.target instanceof HTMLTextAreaElement) return;
    event.preventDefault();
    if (key === "y" || event.shiftKey) this.store.redo();
    else this.store.undo();
  }

  private downloads(): HTMLElement {
    const summary = h("summary.ui-bar-button.ui-download", {}, "Download");
    const menu = h("details.ui-menu", {}, summary);
    const item = (what: "scenario" | "report" | "csv", label: string, note: string) => {
      const choose = () => {
        menu.open = false;
        summary.focus();
        void this.download(what);
      };
      return button("ui-menu-item", h("span", {}, h("b", {}, label), h("small", {}, note)), choose, {
        id: `download-${what}`,
      });
    };
    menu.append(
      h(
        "div",
        {},
        item("report", "Report", "One HTML file, to send or to print"),
        item("csv", "Table", "The main figures as CSV, for a spreadsheet"),
        item("scenario", "Scenario file", "To open again, here or on the command line"),
      ),
    );
    addEventListener("click", ({ target }) => (menu.open &&= menu.contains(target as Node)));
    addEventListener("keydown", ({ key }) => (menu.open &&= key !== "Escape"));
    return menu;
  }

  private async download(what: "scenario" | "report" | "csv"): Promise<void> {
    const request = this.store.request();
    const stem = request.path.replace(/^.*\/|\.[^.]*$/g, "");
    const slow = setTimeout(toast, 500, "The download starts when the answer is ready.");
    try {
      if (what === "scenario") save(`${stem}.json`, request.scenario as string, "application/json");
      else if (what === "csv") save(`${stem}.csv`, await call(what, request), "text/csv");
      else save(`${stem}.html`, await call(what, request), "text/html");
      if (what === "scenario" && request.files.size > 0)
        toast(`Keep it beside ${[...request.files.keys()].join(", ")}.`);
    } catch (error) {
      toast(placedFaultWords(faultOf(error)));
    }
    clearTimeout(slow);
  }

  private async showLink(): Promise<void> {
    const { path, scenario, files, command } = this.store.request();
    const packed = await packFiles(files, roomInALink);
    const text = await packLink({
      version: packingVersion,
      path,
      scenario: scenario as string,
      files: packed,
      command,
      column: this.store.column,
    });
    const field = h("input", { readonly: true, value: `${location.origin}/#study=${text}`, "aria-label": "The link" });
    const copy = button("ui-button.ui-primary", "Copy", () => {
      field.select();
      navigator.clipboard.writeText(field.value).then(
        () => (copy.textContent = "Copied"),
        () => (copy.textContent = "Press Ctrl+C"),
      );
    });
    const dialog = h(
      "dialog.ui-card",
      { "aria-label": "A link to this study" },
      h("h2", {}, "A link to this study"),
      h(
        "p",
        {},
        "The link itself holds the study. It opens for anyone who has rackcast serve running on their own computer.",
      ),
      packed.length < files.size &&
        h("p.ui-warning", {}, "Its larger files do not fit in a link, so send them as well."),
      h(
        "div.ui-actions",
        {},
        field,
        copy,
        button("ui-button", "Close", () => {
          dialog.close();
        }),
      ),
    );
    dialog.addEventListener("close", () => {
      dialog.remove();
    });
    document.body.append(dialog);
    dialog.showModal();
    field.select();
  }
}
