// The app's main jobs, from the start to a download, as a person does them.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { launch, narrow, root, Server, Visitor } from "./visitor.js";

const training = { model: "llama-3.1-8b", sequence_length: 4096, global_batch: 64, tokens: "100B" };
const offers = {
  name: "Two offers",
  workload: { ...training, plan: { tensor: 2, zero: 1 } },
  cluster: { nodes: 4, node: { gpu: "h100-sxm", gpus: 8 } },
  variants: { Acme: { cost: { quote_usd: 1_000_000 } }, Bolt: { cost: { quote_usd: 1_200_000 } } },
};
const small = {
  workload: { model: "gpt2", sequence_length: 1024, global_batch: 16 },
  cluster: { nodes: 1, node: "dgx-h100" },
};
const fixture = (path) => readFileSync(join(root, "tests", path), "utf8");

let browser, server;
before(async () => {
  browser = await launch();
  server = await new Server().start("--port", "0");
});
after(async () => {
  await browser.close();
  const written = readdirSync(server.folder).filter((name) => name !== "expected.html");
  await server.close();
  assert.deepEqual(written, []);
});

/** A test with a visitor at the start screen, or in `study`. The page must log no error and ask no other host. */
function visit(name, { study, viewport }, act) {
  test(name, async () => {
    const user = await new Visitor().arrive(browser, server.address, viewport);
    try {
      if (study) {
        await user.drop({ "offers.json": JSON.stringify(study) });
        await user.verdict();
      }
      await act(user, user.page);
      assert.deepEqual(user.complaints, []);
    } finally {
      await user.context.close();
    }
  });
}

/** The page's verdict must be the command line's, for the scenario that the page gives out. Returns that scenario. */
async function agreesWithCommandLine(user, command = "compare") {
  const verdict = await user.verdict();
  const text = await user.download("scenario");
  const printed = server.printed([command, "-"], text).replace(/\s+/g, " ");
  assert.ok(printed.includes(verdict), `${verdict} is not in ${printed}`);
  return JSON.parse(text);
}

visit("a worked study, from its card to its three downloads", {}, async (user, page) => {
  await page.getByRole("button", { name: /^4 nodes of 8 H100/ }).click();
  assert.match(await user.verdict(), /^Choose 4x8/);
  await user.tab("Clusters");
  assert.equal(await page.locator(".ui-sections section:has(svg)").count(), 6);
  await user.tab("Speed");
  await page.getByRole("heading", { name: /^The schedule/ }).waitFor();

  const table = server.printed(["compare", "node-size", "--csv", "--html", "expected.html"]);
  assert.equal(await user.download("csv"), table);
  assert.ok((await user.download("report")) === readFileSync(join(server.folder, "expected.html"), "utf8"));
  assert.deepEqual(await user.scenario(), JSON.parse(server.printed(["examples", "node-size", "--json"])));
});

visit("five questions make a study", {}, async (user, page) => {
  await page.getByLabel("Which model").selectOption("llama-3.1-8b");
  await page.getByLabel("About how many").selectOption("16");
  await page.getByLabel("What are you deciding").selectOption("network");
  await user.press("Compare the candidates");
  const { workload, cluster, variants } = await agreesWithCommandLine(user);
  assert.deepEqual([workload.model, cluster.gpus], ["llama-3.1-8b", 16]);
  assert.deepEqual(Object.keys(variants), ["InfiniBand", "Ethernet (RoCE)", "Spectrum-X"]);
});

visit("a job's script, its cluster and a price sheet make a study", {}, async (user, page) => {
  const [picker] = await Promise.all([page.waitForEvent("filechooser"), user.press("Choose files…")]);
  const paths = ["trainers/megatron.sbatch", "clusters/nccl-topology.xml", "scenarios/quotes.csv"];
  await picker.setFiles(paths.map((path) => join(root, "tests/fixtures", path)));
  await page.getByText("A price sheet.").waitFor();
  await page.getByLabel("Predict for how many GPUs?").fill("16");
  await user.press("Make a study of these");
  await user.verdict();
  const { workload, cluster, cost } = await user.scenario();
  assert.deepEqual([workload.sequence_length, workload.precision, workload.plan.tensor], [8192, "fp8", 2]);
  assert.deepEqual([cluster.gpus, cluster.node.gpus, cost.prices], [16, 2, "quotes.csv"]);
  const before = await user.download("csv");
  await user.slide("cost.prices.server-2x-h100-sxm", 1);
  assert.notEqual(await user.download("csv"), before);
  assert.ok((await user.download("report")).includes("$4,000"), "the sheet still prices a rack");
});

visit("what a file leaves open is asked for", {}, async (user, page) => {
  const script = fixture("fixtures/trainers/megatron.sbatch").replace("--seq-length 8192", "--seq-length $(cat n)");
  await user.drop({ "train.sh": script });
  await user.press("Make a study of these");
  await page.getByText("No file states “Network”").waitFor();
  await user.press("Show the field");
  await page.keyboard.type("2048");
  assert.equal((await agreesWithCommandLine(user)).workload.sequence_length, 2048);
});

visit("a log makes a study, which then takes a price sheet", {}, async (user, page) => {
  await user.drop({ "run.log": fixture("calibrate/fixtures/megatron.log") });
  await user.press("Make a study of these");
  assert.equal((await agreesWithCommandLine(user)).workload.model.hidden, 512);
  await user.drop({ "quotes.csv": fixture("fixtures/scenarios/quotes.csv") });
  await page.getByRole("button", { name: /^Use it in/ }).click();
  await user.verdict();
  assert.ok((await user.download("report")).includes("$240,000"));
});

visit("a budget is assumed for a search, and has a slider", { study: small }, async (user, page) => {
  await page.getByLabel("Question").selectOption("design");
  await user.slider("design.budget_usd").press("Home");
  assert.ok((await agreesWithCommandLine(user, "design")).design.budget_usd < 500_000);
});

visit("candidates are added, copied, renamed and removed, and all is undone", { study: offers }, async (user, page) => {
  await user.tab("Candidates");
  await user.press("Add a candidate");
  await page.keyboard.type("8"); // JavaScript would put this name first
  await user.field("GPU, 8").selectOption("h200-sxm");
  await user.press("Copy 8");
  await page.keyboard.type("Thin");
  await user.field("NICs in a server, Thin").fill("1");
  await user.press("Remove Bolt");
  const { variants } = await agreesWithCommandLine(user);
  assert.deepEqual(variants.Thin, { cluster: { node: { gpu: "h200-sxm", nics: 1 } } });
  const rows = (await user.download("csv")).trim().split("\n").slice(1);
  assert.deepEqual(
    rows.map((row) => row.split(",")[0]),
    ["Acme", "8", "Thin"],
  );

  for (let count = 0; count < 7; count++) await user.press("Undo");
  assert.deepEqual(await user.scenario(), offers);
  await page.keyboard.press("Control+Shift+Z");
  assert.ok("New candidate" in (await user.scenario()).variants);
});

visit("a mistake shows beside its field, and nothing typed is lost", { study: offers }, async (user, page) => {
  await user.tab("Candidates");
  await user.field("Years, Acme").fill("6");
  const speed = user.field("NIC speed, Bolt");
  await speed.fill("very fast");
  await user.reach("refused");
  for (const reloads of [false, true]) {
    if (reloads) await page.reload();
    await user.reach("refused");
    assert.equal(await speed.getAttribute("aria-invalid"), "true");
    assert.match(await speed.locator("xpath=ancestor::tr/following-sibling::tr[1]").textContent(), /Gb\/s/);
    assert.deepEqual([await speed.inputValue(), await user.field("Years, Acme").inputValue()], ["very fast", "6"]);
  }
  await speed.fill("200 Gb/s");
  await page.getByLabel("Find a setting").fill("pue");
  await user.field("PUE, shared").fill("1.5");
  const { cost, variants } = await agreesWithCommandLine(user);
  assert.deepEqual([cost.pue, variants.Bolt.cluster.node.nic_rate], [1.5, "200 Gb/s"]);
});

visit("the verdict follows each slider", { study: offers }, async (user) => {
  assert.match(await user.verdict(), /^Choose Acme/);
  await user.slider("cost.quote_usd").press("End"); // half as much again, which passes Bolt's
  assert.match(await user.verdict(), /^Choose Bolt/);
  await user.slide("cluster.nodes", 2);
  await user.slide("cluster.fabric.oversubscription", 2);
  await user.slide("cost.years", 2);
  await user.slider("cost.utilization").press("Home");
  const { cluster, cost, variants } = await agreesWithCommandLine(user);
  assert.deepEqual([cluster.nodes, cluster.fabric.oversubscription, cost.years, cost.utilization], [8, "2:1", 5, 0.1]);
  assert.deepEqual([variants.Acme.cost.quote_usd, variants.Bolt.cost.quote_usd], [3_000_000, 2_400_000]);
});

visit("a late answer never replaces a newer one", { study: offers }, async (user, page) => {
  const held = new Promise((hold) => void page.route("**/app/view", hold, { times: 1 }));
  await user.slide("cost.quote_usd", -1);
  const route = await held;
  await user.slider("cost.quote_usd").press("End");
  assert.match(await user.verdict(), /^Choose Bolt/);
  await route.continue();
  await user.download("csv"); // by now the server would have answered the held request
  assert.match(await user.verdict(), /^Choose Bolt/);
});

const serving = { kind: "serving", model: "llama-3.1-8b", input_tokens: 512, output_tokens: 32, plan: { tensor: 2 } };
const jobs = {
  train: { share: 0.7, workload: offers.workload },
  serve: { share: 0.3, workload: { ...serving, gpus: 2 } },
};
visit("the shares of a mix keep adding up", { study: { ...offers, workload: { kind: "mix", jobs } } }, async (user) => {
  await user.slide("workload.jobs.train.share", -2);
  const { workload } = await agreesWithCommandLine(user);
  assert.deepEqual([workload.jobs.train.share, workload.jobs.serve.share], [0.68, 0.32]);
});

visit("a service shows its frontier", { study: { ...offers, workload: serving } }, async (user, page) => {
  await page.getByLabel("Question").selectOption("run");
  await user.verdict();
  await page
    .locator("section", { has: page.getByRole("heading", { name: /at each speed/ }) })
    .locator("svg")
    .first()
    .waitFor();
});

const longSweep = { ...offers, sweep: { seed: { from: 1, to: 40_000 } } };
visit("a long search shows its progress, and is cancelled", { study: longSweep }, async (user, page) => {
  await page.getByLabel("Question").selectOption("sweep");
  await page.getByText(/^[1-9][\d,]* of 80,000$/).waitFor();
  await user.press("Cancel");
  await user.reach("cancelled");
  await page.getByLabel("Question").selectOption("compare");
  assert.match(await user.verdict(), /^Choose Acme/);
});

visit(
  "work survives a reload, and a link holds it with its files",
  { study: { ...offers, variants: { A: {}, B: {} } } },
  async (user, page) => {
    await user.tab("Candidates");
    const [picker] = await Promise.all([
      page.waitForEvent("filechooser"),
      user.field("Price sheet, B").selectOption({ label: "From a file…" }),
    ]);
    const buffer = Buffer.from("item,unit_usd\nserver-8x-h100-sxm,100000\n");
    await picker.setFiles({ name: "cheap.csv", mimeType: "text/csv", buffer });
    await page.getByText(/^Choose B/).waitFor();
    const table = await user.download("csv");
    await page.reload();
    assert.equal(await user.download("csv"), table);

    await user.press("Link");
    const link = await user.field("The link").inputValue();
    const other = await new Visitor().arrive(browser, link);
    assert.equal(await other.download("csv"), table);
    await other.page.goto(link.slice(0, -40));
    await other.page.getByText("Perhaps only part of it was copied").waitFor();
    await other.context.close();
    await user.press("Close");
    await user.press("Undo");
    assert.deepEqual((await user.scenario()).variants.B, {});
  },
);

const markup = `<img src=x onerror="document.title='taken'"></script>&amp;`;
const marked = { ...offers, name: markup, variants: { [markup]: {}, "=1+1": offers.variants.Bolt } };
visit("users' text stays text", { study: marked }, async (user, page) => {
  const strays = () => page.locator("img[src=x], [onerror]").count();
  assert.ok((await user.verdict()).includes(markup));
  for (const tab of await page.getByRole("tab").all()) {
    await tab.click();
    assert.equal(await strays(), 0);
  }
  assert.ok(!(await user.download("report")).includes("<img src=x"));
  assert.doesNotMatch(await user.download("csv"), /^"?=/m);
  await user.tab("Candidates");
  await user.field("Years, shared").fill(markup);
  await user.reach("refused");
  assert.equal(await strays(), 0);
  await user.drop({ "<img src=x>.txt": markup });
  await page.locator(".ui-file .ui-problem").waitFor();
  assert.equal(await strays(), 0);
});

visit("it works by keyboard alone, on a narrow screen", { viewport: narrow }, async (user, page) => {
  const tabTo = async (selector) => {
    for (let count = 0; !(await page.evaluate((it) => document.activeElement.matches(it), selector)); count++) {
      assert.ok(count < 80, `Tab never reaches ${selector}`);
      await page.keyboard.press("Tab");
    }
  };
  assert.equal(await user.overflow(), 0);
  await tabTo("[data-study='own-or-rent.json']");
  await page.keyboard.press("Enter");
  await user.verdict();
  await tabTo("[role=tab]");
  for (const tab of await page.getByRole("tab").all()) {
    assert.equal(await tab.getAttribute("aria-selected"), "true");
    assert.equal(await user.overflow(), 0, await tab.textContent());
    await page.keyboard.press("ArrowRight");
  }
  await tabTo(".ui-sheet-opener");
  await page.keyboard.press("Enter");
  await tabTo("[data-key='cost.years']");
  await page.keyboard.press("End");
  await tabTo(".ui-download");
  await page.keyboard.press("Enter");
  await tabTo("#download-scenario");
  const [file] = await Promise.all([page.waitForEvent("download"), page.keyboard.press("Enter")]);
  assert.match(readFileSync(await file.path(), "utf8"), /"years": 10\b/);
});

test("a file that the server was started with opens, and work outlasts the server", async () => {
  const own = new Server();
  writeFileSync(join(own.folder, "offers.json"), JSON.stringify(offers));
  await own.start("offers.json", "--port", "0");
  const user = await new Visitor().arrive(browser, own.address);
  try {
    assert.match(await user.verdict(), /^Choose Acme/);
    await own.stop();
    await user.slider("cost.quote_usd").press("End");
    await user.page.getByText("Rackcast does not answer").waitFor();
    await own.start("--port", new URL(own.address).port);
    await user.press("Try again");
    assert.match(await user.verdict(), /^Choose Bolt/);
  } finally {
    await user.context.close();
    await own.close();
  }
});
