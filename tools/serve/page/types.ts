// What the server sends: see page_setup.cpp and page_view.cpp.

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** One declaration of a scenario's key. A key with several shapes has a note for each. */
export interface Note {
  name: string;
  meaning: string;
  usual: string;
  word: string;
  condition: string;
  form: "scalar" | "object" | "list" | "map" | "file" | "anything";
  kind: "count" | "number" | "flag" | "choice" | "text";
  sample: string;
  choices: string[];
  section: string;
  inner: Note[];
}

export interface Candidate {
  name: string;
  patch: JsonObject;
}

/** A scenario file, with its variants apart. */
export interface Study {
  path: string;
  about: string;
  base: JsonObject;
  candidates: Candidate[];
  /** Of a study made from the user's files: what was assumed, left out or left open. */
  remarks?: string[];
}

export interface Setup {
  keys: Note[];
  catalog: Partial<Record<string, { name: string; description: string }[]>>;
  examples: Study[];
  opened: Study | null;
  shapes: string;
}

export interface Section {
  tab: "glance" | "answer" | "clusters" | "speed" | "cost" | "sources";
  title: string;
  html: string;
}

export interface Prices {
  name: string;
  total: number;
  rent: number;
  items: { item: string; description: string; usd: number }[];
}

export interface View {
  title: string;
  subtitle: string;
  verdict: string;
  reason: string;
  leader: string;
  figures: string;
  warnings: string[];
  sections: Section[];
  prices: Prices[];
}

export interface Fault {
  file: string;
  key: string;
  value: string;
  problem: string;
  remedy: string;
}

export interface Progress {
  done: number;
  total: number;
}
