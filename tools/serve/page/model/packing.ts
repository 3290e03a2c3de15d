// A study and its files as text, for a link and for the browser's storage.

async function toBase64(blob: Blob): Promise<string> {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

function fromBase64(text: string): Blob {
  return new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
}

export type PackedFiles = [name: string, base64: string][];

/** Leaves out those that do not fit in `room` bytes. */
export async function packFiles(files: Map<string, Blob>, room: number): Promise<PackedFiles> {
  const packed: PackedFiles = [];
  for (const [name, file] of files) {
    if (file.size > room) continue;
    room -= file.size;
    packed.push([name, await toBase64(file)]);
  }
  return packed;
}

export function unpackFiles(packed: PackedFiles): Map<string, Blob> {
  return new Map(packed.map(([name, text]) => [name, fromBase64(text)]));
}

/** Of a link, and of what the browser keeps. */
export const packingVersion = 1;

export interface Linked {
  version: number;
  path: string;
  scenario: string;
  files: PackedFiles;
  command?: string;
  column: number;
}

function through(blob: Blob, Stream: typeof CompressionStream): Response {
  return new Response(blob.stream().pipeThrough(new Stream("deflate")));
}

export async function packLink(linked: Linked): Promise<string> {
  const text = await toBase64(await through(new Blob([JSON.stringify(linked)]), CompressionStream).blob());
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpackLink(text: string): Promise<Linked> {
  const packed = fromBase64(text.replaceAll("-", "+").replaceAll("_", "/"));
  return (await through(packed, DecompressionStream).json()) as Linked;
}
