// Headless Chromium, kept from calling home.

import { requireTool, run } from "./system.mjs";

const args = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
];

export async function newPage(t) {
  const executablePath = (await run("sh", ["-c", "command -v chromium"])).stdout.trim();
  const browser = await requireTool("playwright-core").chromium.launch({ executablePath, args });
  t.after(() => browser.close());
  return browser.newPage();
}
