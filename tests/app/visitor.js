// `rackcast serve` in a folder of its own, and Chromium at its page.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));
const program = resolve(process.env.RACKCAST_BUILD ?? join(root, "build"), "rackcast");
export const wide = { width: 1360, height: 860 };
export const narrow = { width: 390, height: 800 };

export function launch() {
  const places = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  const executablePath = places.find(existsSync);
  assert.ok(executablePath, "there is no Chromium on PATH");
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args });
}

export class Server {
  folder = mkdtempSync(join(tmpdir(), "rackcast-"));

  async start(...words) {
    const stdio = ["ignore", "pipe", "inherit"];
    this.process = spawn(program, ["serve", "--no-browser", ...words], { cwd: this.folder, stdio });
    this.address = String(await once(this.process.stdout, "data")).trim();
    return this;
  }

  async stop() {
    if (this.process.kill("SIGINT")) await once(this.process, "exit");
  }

  async close() {
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }

  /** What the command line prints, in the same folder. */
  printed(words, input) {
    return execFileSync(program, words, {
      cwd: this.folder,
      input,
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: 2 ** 28,
    });
  }
}

/** One person's browser, with nothing kept from an earlier one. */
export class Visitor {
  /** Errors of the page, and requests for anything but the server. */
  complaints = [];

  async arrive(browser, address, viewport = wide) {
    this.context = await browser.newContext({ viewport });
    this.context.setDefaultTimeout(Number(process.env.RACKCAST_PATIENCE_MS ?? 300_000));
    const page = (this.page = await this.context.newPage());
    const isOwn = (url) => new URL(url).origin === new URL(address).origin;
    page.on("pageerror", (error) => this.complaints.push(error.stack));
    page.on("console", (message) => this.complaints.push(message.text()));
    page.on("request", (request) => isOwn(request.url()) || this.complaints.push(request.url()));
    await page.goto(address);
    await page.locator("[role=main]").waitFor();
    return this;
  }

  reach(state = "current") {
    return this.page.locator(`[data-state=${state}]`).waitFor();
  }

  /** The verdict, once it is of the study as it stands. */
  async verdict() {
    await this.page.locator(".ui-workspace:not([data-state=working])").waitFor();
    const words = await this.page.locator(".ui-verdict").textContent();
    assert.equal(await this.page.locator(".ui-workspace").getAttribute("data-state"), "current", words);
    return words;
  }

  press(name) {
    return this.page.getByRole("button", { name, exact: true }).click();
  }

  tab(name) {
    return this.page.getByRole("tab", { name }).click();
  }

  field(label) {
    return this.page.getByLabel(label, { exact: true }).and(this.page.locator(":not([type=range])"));
  }

  slider(key) {
    return this.page.locator(`input[data-key="${key}"]`).first();
  }

  /** By the keyboard: to the right, or with a negative count to the left. */
  async slide(key, stops) {
    for (let count = 0; count < Math.abs(stops); count++) {
      await this.slider(key).press(stops > 0 ? "ArrowRight" : "ArrowLeft");
    }
  }

  /** `files` maps names to contents. */
  async drop(files) {
    const dataTransfer = await this.page.evaluateHandle((entries) => {
      const transfer = new window.DataTransfer();
      for (const [name, text] of entries) transfer.items.add(new window.File([text], name));
      return transfer;
    }, Object.entries(files));
    await this.page.dispatchEvent("body", "drop", { dataTransfer });
  }

  async download(what) {
    await this.page.getByText("Download", { exact: true }).click();
    const [file] = await Promise.all([this.page.waitForEvent("download"), this.page.click(`#download-${what}`)]);
    return readFileSync(await file.path(), "utf8");
  }

  async scenario() {
    return JSON.parse(await this.download("scenario"));
  }

  /** How far the page can be scrolled sideways. */
  overflow() {
    return this.page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);
  }
}
