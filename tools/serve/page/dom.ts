type Child = Node | string | false | undefined;
type Attributes = Record<string, string | boolean | undefined>;

/** An element, from "tag.class.class". Strings become text, never markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  name: Tag | `${Tag}.${string}`,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag as Tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  fill(element, ...children);
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export function button(classes: string, label: Child, act: () => void, attributes: Attributes = {}): HTMLButtonElement {
  const element = h(`button.${classes}`, { type: "button", ...attributes }, label);
  element.addEventListener("click", act);
  return element;
}

/** Markup that the report's renderer wrote, which has escaped every user's word. The page's only door for markup. */
export function reportHtml(html: string): DocumentFragment {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** Makes these the parent's children without moving those that stay, since a move would cost one its focus. */
export function arrange(parent: Element, children: Element[]): void {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children.item(index));
  });
}

export type Choice = [value: string, label: string];

export function setChoices(select: HTMLSelectElement, choices: Choice[], value: string): void {
  const signature = JSON.stringify(choices);
  if (shownChoices.get(select) !== signature) {
    fill(select, ...choices.map(([choice, label]) => h("option", { value: choice }, label)));
    shownChoices.set(select, signature);
  }
  select.value = value;
}
const shownChoices = new WeakMap<Element, string>();

export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Shows the browser's file picker. */
export function pickFiles(multiple: boolean, take: (files: File[]) => void): void {
  const input = h("input", { type: "file", multiple });
  input.addEventListener("change", () => {
    take([...(input.files ?? [])]);
  });
  input.click();
}

/** Says something in passing. */
export function toast(message: string): void {
  const note = h("div.ui-toast", { role: "status" }, message);
  document.querySelector(".ui-toast")?.remove();
  document.body.append(note);
  setTimeout(() => {
    note.remove();
  }, 7000);
}

export function brand(): HTMLElement {
  const logo = h("img", { src: "/icon.svg", alt: "", width: "26", height: "26" });
  return h("a.ui-brand", { href: "#start", title: "Start another study" }, logo, h("span", {}, "Rackcast"));
}
