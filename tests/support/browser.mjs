// Usage: browser.mjs FILE SCENE LABFUZZ STATE_DIR REPLIES [URL]
// Plays one scene of tests/web/scenes/FILE.mjs in headless Chromium. With LABFUZZ_SCREENSHOTS naming a folder,
// inspect() leaves its pictures there.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import axe from "axe-core";
import { chromium } from "playwright-core";

const PATIENCE_MS = 60_000;
const LOOKS = [
	["wide", { width: 1280, height: 800 }, "light"],
	["narrow", { width: 375, height: 740 }, "dark"],
	["wide-dark", { width: 1280, height: 800 }, "dark"],
];

const [file, scene, labfuzz, stateDir, repliesPath, givenUrl] = process.argv.slice(2);
const url = givenUrl ?? `${readFileSync(`${stateDir}/api.url`, "utf8").trim()}/`;
const problems = [];
const browser = await chromium.launch({
	executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
	// No name but the test's own resolves, so nothing can leave this machine.
	args: [
		"--host-resolver-rules=MAP lab.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--no-proxy-server",
		"--disable-gpu",
	],
});
const context = await browser.newContext({
	viewport: LOOKS[0][1],
	ignoreHTTPSErrors: true,
	permissions: ["clipboard-read", "clipboard-write"],
});
const page = await context.newPage();

async function keepReply(response) {
	const type = response.headers()["content-type"]?.split(";")[0];
	const path = response.url().slice(url.length - 1);

	if (response.status() >= 400 && !stage.expectedStatuses.includes(response.status()))
		problems.push(`status ${response.status()} for ${path}`);
	if (type !== "application/json") return;
	// The page may have moved on before the body is fetched.
	const body = await response.json().catch(() => undefined);

	if (body)
		appendFileSync(
			repliesPath,
			`${JSON.stringify({ method: response.request().method(), path, status: response.status(), type, body })}\n`,
		);
}

const stage = {
	page,
	url,
	stateDir,
	expectedStatuses: [],

	cli: (args, input) =>
		execFileSync(labfuzz, [...args, "--state", stateDir], { encoding: "utf8", input, stdio: "pipe" }),
	button: (name, within = page) => within.getByRole("button", { name, exact: true }),
	card: (title) => page.locator(".card", { has: page.getByRole("heading", { level: 2, name: title }) }),
	sees: (text, within = page, timeout = PATIENCE_MS) => within.getByText(text).first().waitFor({ timeout }),

	async until(what, isSo, timeout = PATIENCE_MS) {
		for (const deadline = Date.now() + timeout; !(await isSo()); await page.waitForTimeout(100))
			assert(Date.now() < deadline, `never: ${what}`);
	},

	async open(hash) {
		await page.goto(`${url}#/${hash}`);
		await stage.until(
			`${hash} has loaded`,
			async () =>
				(await page.locator("h1").count()) && !(await page.locator("h1:text('Connecting…'), .loading").count()),
		);
	},

	/** Fills in the form that asks for a token, and returns the token's name. */
	async signIn(role = "operator") {
		const name = `${role}-${process.pid}`;

		await page.getByLabel("Token", { exact: true }).fill(stage.cli(["token", "create", name, "--role", role]));
		await page.keyboard.press("Enter");
		return name;
	},

	/** In each look: no serious finding of axe, and nothing wider than the screen. */
	async inspect(name) {
		if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
		for (const [look, viewport, colorScheme] of LOOKS) {
			await page.setViewportSize(viewport);
			await page.emulateMedia({ colorScheme });
			await page.waitForTimeout(150);
			if (process.env.LABFUZZ_SCREENSHOTS) {
				const fullPage = await page.evaluate(() => document.documentElement.scrollHeight < 4000);

				await page.screenshot({ path: `${process.env.LABFUZZ_SCREENSHOTS}/${name}-${look}.png`, fullPage });
			}
			if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
				problems.push(`${name} is too wide when ${look}`);
			if (look === "wide-dark") continue;
			// axe would take minutes over the thousands of like lines of a source file.
			const { violations } = await page.evaluate(() =>
				window.axe.run(
					{ exclude: [".source > :not(.chosen):nth-child(n + 120)"] },
					{ resultTypes: ["violations"], preload: false },
				),
			);

			for (const { id, impact, nodes } of violations)
				if (impact === "serious" || impact === "critical")
					problems.push(
						`${name}, ${look}: ${id} at ${nodes[0].html.slice(0, 200)}: ${nodes[0].failureSummary}`,
					);
		}
		await page.emulateMedia({ colorScheme: "light" });
	},
};

page.setDefaultTimeout(PATIENCE_MS);
page.on("pageerror", (error) => problems.push(`script error: ${error.stack}`));
page.on("dialog", (dialog) => problems.push(`a script opened a dialog: ${dialog.message()}`));
page.on("console", (message) => {
	if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
		problems.push(`console: ${message.text()}`);
});
context.on("request", (request) => {
	if (
		!request
			.url()
			.replace(/^blob:/, "")
			.startsWith(new URL(url).origin)
	)
		problems.push(`a request to ${request.url()}`);
});
page.on("response", keepReply);

try {
	await (await import(`../web/scenes/${file}.mjs`))[scene](stage);
} catch (error) {
	problems.push(error.stack, `The page showed:\n${(await page.locator("body").innerText()).slice(0, 2500)}`);
}
await browser.close();
console.log([...new Set(problems)].join("\n"));
process.exit(problems.length ? 1 : 0);
