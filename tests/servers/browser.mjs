// Signs people in at the pages of oidc-provider, in Chromium. Each line of stdin is `[URL, USER]`, and
// is answered with the text of the last page. With no user, the person cancels.
import { createRequire } from "node:module";
import process from "node:process";
import { createInterface } from "node:readline";
import { URL } from "node:url";

const require = createRequire(new URL("../../.tools/npm/package.json", import.meta.url));
const browser = await require("playwright-core").chromium.launch({
  executablePath: process.argv[2],
  // The pages name a web font, and nothing but loopback is to be reached.
  args: ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});

for await (const line of createInterface({ input: process.stdin })) {
  const [url, user] = JSON.parse(line);
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  await page.goto(url);
  const press = (button) => Promise.all([page.waitForEvent("load"), button.click()]);
  if (!user) await press(page.getByText("Cancel"));
  // A device's first page sends its form by itself.
  else await page.locator("button[type=submit]").first().waitFor();
  for (const next = page.locator("button[type=submit]").first(); await next.count(); await press(next)) {
    if (!(await page.locator("[name=login]").count())) continue;
    await page.fill("[name=login]", user);
    await page.fill("[name=password]", "any");
  }
  process.stdout.write(`${JSON.stringify(await page.innerText("body"))}\n`);
  await page.close();
}
await browser.close();
