import { fill, h, reportHtml, toast } from "./dom";
import { packingVersion, unpackFiles, unpackLink } from "./model/packing";
import { Store } from "./model/store";
import { call, faultOf, faultWords } from "./server";
import { DroppedFiles } from "./start/dropped";
import { startScreen } from "./start/start";
import type { Setup, Study } from "./types";
import { Workspace } from "./work/workspace";

const linkPrefix = "#study=";

/** Files may be dropped anywhere on any screen. */
function acceptDrops(take: (files: File[]) => void): void {
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("ui-dragging");
  });
  addEventListener("dragleave", () => {
    document.body.classList.remove("ui-dragging");
  });
  addEventListener("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    document.body.classList.remove("ui-dragging");
    take([...event.dataTransfer.files]);
  });
}

async function start(setup: Setup): Promise<void> {
  const store = new Store();
  store.restore();
  const workspace = new Workspace(setup, store);
  const open = (study: Study, files?: Map<string, Blob>) => {
    store.open(study, files);
    location.hash = "#study";
  };
  const dropped = new DroppedFiles(store, open);
  const drop = (files: File[]) => {
    void dropped.add(files);
  };
  const screen = h("div");
  fill(document.body, reportHtml(setup.shapes), screen);

  const followLink = async (text: string) => {
    try {
      const { version, path, scenario, files, command, column } = await unpackLink(text);
      if (version > packingVersion) toast("This link is from a later release of Rackcast, so parts may be missing.");
      store.open(await call("read", { path, scenario }), unpackFiles(files), command, column);
      history.replaceState(null, "", "#study");
    } catch {
      toast("This link holds no study that can be read. Perhaps only part of it was copied.");
      history.replaceState(null, "", "#start");
    }
  };
  const show = async () => {
    if (location.hash.startsWith(linkPrefix)) await followLink(location.hash.slice(linkPrefix.length));
    document.title = "Rackcast";
    const working = location.hash === "#study" && store.isOpen;
    const dropping = location.hash === "#files";
    fill(screen, working ? workspace.element : dropping ? dropped.element : startScreen(setup, store, open, drop));
    if (working) workspace.enter();
    scrollTo(0, 0);
    screen.querySelector<HTMLElement>("[role=main]")?.focus({ preventScroll: true });
  };

  if (setup.opened && location.hash === "") {
    store.open(setup.opened);
    history.replaceState(null, "", "#study");
  }
  acceptDrops(drop);
  addEventListener("hashchange", () => void show());
  await show();
}

call("setup").then(start, (error: unknown) => {
  fill(document.body, h("p.ui-problem", {}, faultWords(faultOf(error))));
});
