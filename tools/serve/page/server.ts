import { capitalised } from "./dom";
import type { Fault, JsonObject, Progress, Setup, Study, View } from "./types";

interface Answers {
  setup: Setup;
  read: Study;
  inspect: View;
  init: Study;
  view: View;
  report: string;
  csv: string;
}

export interface Request {
  command?: string;
  variant?: string;
  path?: string;
  gpus?: number;
  scenario?: string | Blob;
  files?: Map<string, Blob>;
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  onResolved?: (scenarios: (JsonObject | null)[]) => void;
}

type Line<Answer> = { answer: Answer } | { progress: Progress } | { resolved: (JsonObject | null)[] } | Fault;

class Refusal extends Error {
  constructor(readonly fault: Fault) {
    super(fault.problem);
  }
}

/** What to tell the user of anything that `call` threw. */
export function faultOf(error: unknown): Fault {
  if (error instanceof Refusal) return error.fault;
  const remedy = "start rackcast serve again, and then try again: your work is kept in this browser";
  return { file: "", key: "", value: "", problem: "Rackcast does not answer", remedy };
}

export function faultWords({ problem, remedy }: Fault): string {
  const sentence = (text: string) => capitalised(text) + (/[.?]$/.test(text) ? "" : ".");
  return [problem, remedy].filter(Boolean).map(sentence).join(" ");
}

/** With where it is, for a fault that has no field to stand beside. */
export function placedFaultWords(fault: Fault): string {
  const place = [fault.file, fault.key, fault.value].filter(Boolean).join(", ");
  return (place ? `${place}: ` : "") + faultWords(fault);
}

async function* linesOf(response: Response): AsyncGenerator<string, void, undefined> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
    const lines = (unread + piece.value).split("\n");
    unread = lines.pop() ?? "";
    yield* lines;
  }
}

/** One of the requests of page_requests.hpp. Aborting it stops the server's work. */
export async function call<Name extends keyof Answers>(name: Name, request: Request = {}): Promise<Answers[Name]> {
  const { command, variant, path, gpus, scenario, files = new Map<string, Blob>(), signal } = request;
  const text = new Blob([scenario ?? ""]);
  const sizes = [...files].map(([file, { size }]) => ({ name: file, size }));
  const head = JSON.stringify({ command, variant, path, gpus, size: text.size, files: sizes });
  const body = new Blob([head, "\n", text, ...files.values()]);
  let answer: Answers[Name] | undefined;
  for await (const json of linesOf(await fetch(`/app/${name}`, { method: "POST", body, signal }))) {
    const line = JSON.parse(json) as Line<Answers[Name]>;
    if ("answer" in line) answer = line.answer;
    else if ("progress" in line) request.onProgress?.(line.progress);
    else if ("resolved" in line) request.onResolved?.(line.resolved);
    else throw new Refusal(line);
  }
  if (answer === undefined) throw new Error("the reply was cut short");
  return answer;
}
