// Drives a headless browser for the tests and the benchmark of the HTML report.
//
// usage: NODE_PATH=.../node_modules node browse.js CHROMIUM_OR_FIREFOX
// Each line of input is a JSON array: an action's name and its arguments. Each is answered with a
// line: its `result` or `failure`, its `ms`, and the `problems` since the last answer. A problem is
// a script error, a message on the console, a dialog, or a request for anything but the page.
const readline = require("node:readline");
const { chromium, firefox } = require("playwright-core");

const FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
  "--disable-background-networking", "--disable-component-update",
  "--host-resolver-rules=MAP * ~NOTFOUND"];
const IS_FIREFOX = process.argv[2].includes("firefox"); // It cannot be told of a theme.
// From 1.65 on, Playwright sends a command that Debian's Firefox does not know.
const OFFLINE = { "network.dns.disabled": true, "network.proxy.type": 0 };

// Runs in the page. It scrolls through a table, and gives each row's cells as [text, title].
async function readTable(table) {
  const titles = [...table.querySelectorAll("[role=columnheader]")].map((cell) => cell.textContent);
  const rows = [];
  const began = table.scrollTop;
  for (let top = 0; top < table.scrollHeight; top += table.clientHeight) {
    table.scrollTop = top;
    await new Promise(requestAnimationFrame);
    for (const row of table.querySelectorAll(".body [role=row]")) {
      rows[row.ariaRowIndex - 2] = Object.fromEntries(
        [...row.children].map((cell, i) => [titles[i], [cell.textContent, cell.title]]));
    }
  }
  table.scrollTop = began;
  return rows;
}

function actionsOn(page) {
  const visible = (selector) => page.locator(selector).filter({ visible: true });
  // A pointer that is left in place would hover over whatever is drawn there next.
  const park = () => page.mouse.move(0, 0);
  async function click(selector) {
    await visible(selector).first().click();
    await park();
  }
  return {
    async open(url, colorScheme) {
      await park();
      await page.goto("about:blank");
      if (!IS_FIREFOX) await page.emulateMedia({ colorScheme });
      await page.goto(url);
    },
    click,
    async drag(selector, from, to) {
      const { x, y, width, height } = await visible(selector).first().boundingBox();
      await page.mouse.move(x + from * width, y + height / 2);
      await page.mouse.down();
      await page.mouse.move(x + to * width, y + height / 2, { steps: 3 });
      await page.mouse.up();
      await park();
    },
    // The page writes its URL after a pause.
    url: () => page.evaluate(() =>
      new Promise((done) => setTimeout(() => done(location.href), 150))),
    back: () => page.evaluate(() => new Promise((done) => {
      addEventListener("popstate", () => done(), { once: true });
      history.back();
    })),
    resize: (width) => page.setViewportSize({ width, height: 800 }),
    screenshot: (path) => page.screenshot({ path, fullPage: true }).then(() => null),
    hover: (selector) => visible(selector).first().hover(),
    fill: (selector, text) => visible(selector).first().fill(text),
    choose: (selector, label) => visible(selector).first().selectOption({ label }),
    async press(...keys) {
      for (const key of keys) await page.keyboard.press(key);
    },
    async download(selector, path) {
      const [file] = await Promise.all([page.waitForEvent("download"), click(selector)]);
      await file.saveAs(path);
    },
    texts: (selector) => visible(selector).allTextContents(),
    table: (selector) => visible(selector).evaluate(readTable),
    evaluate: (expression) => page.evaluate(expression),
    evaluateInFrame: (expression) => page.frames()[1].evaluate(expression),
  };
}

async function serve(page) {
  const problems = [];
  page.setDefaultTimeout(120000);
  page.on("pageerror", (error) => problems.push(`error: ${error.stack}`));
  page.on("console", (message) => problems.push(`console: ${message.text()}`));
  page.on("dialog", (dialog) => {
    problems.push(`dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  let opened = "";
  page.on("request", (request) => {
    const [url] = request.url().split("#");
    if (url !== opened && url !== "about:blank") problems.push(`request: ${url}`);
  });
  const actions = actionsOn(page);
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, ...values] = JSON.parse(line);
    if (name === "open") [opened] = values[0].split("#");
    const began = performance.now();
    const answer = await actions[name](...values).then(
      (result) => ({ result: result ?? null }), (error) => ({ failure: error.message }));
    // The second frame begins once the first has been drawn.
    await page.evaluate(() => new Promise((done) =>
      requestAnimationFrame(() => requestAnimationFrame(done))));
    const ms = performance.now() - began;
    console.log(JSON.stringify({ ...answer, ms, problems: problems.splice(0) }));
  }
}

async function main() {
  const executablePath = process.argv[2];
  const browser = await (IS_FIREFOX ?
    firefox.launch({ executablePath, channel: "moz-firefox", firefoxUserPrefs: OFFLINE }) :
    chromium.launch({ executablePath, args: FLAGS }));
  try {
    await serve(await browser.newPage({ viewport: { width: 1280, height: 800 } }));
  } finally {
    await browser.close();
  }
}

main();
