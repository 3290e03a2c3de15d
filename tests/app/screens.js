// Saves a picture of every screen of the app, wide and narrow. Usage: node screens.js FOLDER [STUDY...]
import { join } from "node:path";
import { launch, narrow, Server, Visitor, wide } from "./visitor.js";

const [folder, ...named] = process.argv.slice(2);
const browser = await launch();
const server = await new Server().start("--port", "0");
try {
  const user = await new Visitor().arrive(browser, server.address);
  const { page } = user;
  const shoot = async (name) => {
    for (const [size, viewport] of Object.entries({ narrow, wide })) {
      await page.setViewportSize(viewport);
      await page.screenshot({ path: join(folder, `${name}-${size}.png`), fullPage: true, animations: "disabled" });
      if ((await user.overflow()) > 0) user.complaints.push(`${name} is too wide for a ${size} screen`);
    }
  };
  await shoot("start");
  for (const study of named.length > 0 ? named : ["node-size"]) {
    await page.goto(`${server.address}/#start`);
    await page.locator(`[data-study="${study}.json"]`).dispatchEvent("click");
    await user.verdict();
    for (const tab of await page.getByRole("tab").all()) {
      await tab.click();
      await shoot(`${study}-${await tab.getAttribute("id")}`);
    }
  }
  for (const complaint of user.complaints) console.log(complaint);
} finally {
  await browser.close();
  await server.close();
}
