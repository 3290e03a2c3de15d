import { brand, button, h } from "../dom";
import type { Store } from "../model/store";
import { nameOf, shared } from "../model/study";
import type { Setup, Study } from "../types";
import { dropZone } from "./dropped";
import { questions } from "./questions";

const shownFirst = ["node-size", "four-quotes", "own-or-rent", "serving", "university", "budget"];

function studyCard(study: Study, open: (study: Study) => void): HTMLElement {
  const count = study.candidates.length;
  const opening = /^.*?[.?](?= |$)/.exec(study.about)?.[0] ?? study.about;
  const card = button("ui-study", h("strong", {}, nameOf(study, shared)), () => {
    open(study);
  });
  card.dataset.study = study.path;
  card.append(h("span", {}, opening), h("small", {}, count > 0 ? `${String(count)} candidates` : "A search"));
  return card;
}

function gallery(examples: Study[], open: (study: Study) => void): HTMLElement {
  const first = shownFirst.flatMap((name) => examples.filter((study) => study.path === `${name}.json`));
  const rest = examples.filter((study) => !first.includes(study));
  const cards = (studies: Study[]) => h("div.ui-studies", {}, ...studies.map((study) => studyCard(study, open)));
  return h(
    "div.ui-gallery",
    {},
    h("h2", {}, "Or start from a worked study"),
    h("p.faint", {}, "Open the one nearest to your question, and make it your own."),
    cards(first),
    h("details", {}, h("summary", {}, `${String(rest.length)} more studies`), cards(rest)),
  );
}

export function startScreen(
  setup: Setup,
  store: Store,
  open: (study: Study) => void,
  drop: (files: File[]) => void,
): HTMLElement {
  return h(
    "div.ui-start",
    { role: "main", tabindex: "-1" },
    h(
      "div.ui-hero",
      {},
      brand(),
      h("h1", {}, "Which GPU cluster should you buy?"),
      h("p", {}, "Rackcast predicts how your work runs on each candidate, what it costs, and what holds it back."),
      store.isOpen &&
        h("a.ui-resume", { href: "#study" }, "Continue with ", h("b", {}, nameOf(store.study, shared)), " →"),
    ),
    h(
      "div.ui-page",
      {},
      h(
        "div.ui-ways",
        {},
        questions(setup, open),
        h(
          "div.ui-card.ui-bring",
          {},
          h("h2", {}, "Or bring your own files"),
          h("p.faint", {}, "Rackcast shows what it understands of each, and makes a study of them."),
          dropZone(drop),
        ),
      ),
      gallery(setup.examples, open),
    ),
  );
}
