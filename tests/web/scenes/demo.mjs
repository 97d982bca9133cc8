// Scenes on the running demo lab.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const BOARD = "qemu-x86_64";
const LONG_MS = 300_000;

async function signInAt({ open, button, signIn, sees }, hash) {
	await open(hash);
	await button("Sign in").click();
	await signIn();
	await sees("Signed in as");
}

export async function aCrashBecomesAReproducer(stage) {
	const { page, url, open, sees, until, card, cli, button, stateDir, inspect } = stage;
	const events = () => card("Timeline").locator("tbody .pill").allInnerTexts();

	await open("");
	await page.getByRole("link", { name: BOARD }).click();
	await sees(/^fuzzing$/, page.locator(".heading"), LONG_MS);
	await sees(/\[\s*\d+\.\d{6}\]/, page.locator(".xterm-rows"));
	// A later scene needs the result, and crashes would put it off.
	await until(
		"the board has tried all calls",
		async () => {
			await page.waitForTimeout(1000);
			return (await (await page.request.get(`${url}api/v1/corpus/calls?show=off&limit=1`)).json()).page.total;
		},
		LONG_MS,
	);
	cli(["corpus", "import", `${stateDir}/trigger.syz`]);
	await until(
		"a crash, and a boot after it",
		async () => /boot.*power.*crash/.test((await events()).join()),
		LONG_MS,
	);
	await sees(/^(fuzzing|reproducing)$/, page.locator(".heading"), LONG_MS);
	await inspect("board");

	await page.getByLabel("Kind of event").selectOption("Crashes");
	await card("Timeline")
		.getByRole("link", { name: /planted_/ })
		.last()
		.click();
	await sees(/demo\/driver\/\w+\.c:\d+/, card("Report").locator("pre"));
	await sees(BOARD, card("Where it fires"));

	// The fuzzer may have met a harder bug first.
	await open("bugs?reproducer=c");
	await page
		.locator("tbody")
		.getByRole("link", { name: /planted_/ })
		.first()
		.click({ timeout: LONG_MS });
	await button("Download repro.c").waitFor();

	const [download] = await Promise.all([page.waitForEvent("download"), button("Download repro.c").click()]);
	const text = readFileSync(await download.path(), "utf8");

	assert.match(text, /\/dev\/planted/);
	assert.equal(text, cli(["bug", "show", page.url().split("/").at(-1), "--c"]));
	await inspect("bug");
}

export async function holdingAndTyping(stage) {
	const { page, sees, until, button } = stage;
	const screen = () => page.locator(".xterm-rows").innerText();

	await signInAt(stage, `boards/${BOARD}`);
	await sees("Read only: hold the board to type");
	await button("Hold…").click();
	await page.getByLabel("Reason").fill("a look at its console");
	await button("Hold").click();
	await sees(`${BOARD} is held`);
	await button("Power-cycle…").click();
	await button("Power-cycle").click();
	await sees("switched off and on.");
	await page.locator(".xterm").click();
	await until(
		"the board's shell answers",
		async () => {
			await page.keyboard.type("echo answer$((6 * 7))\n");
			await page.waitForTimeout(1500);
			return (await screen()).includes("answer42");
		},
		LONG_MS,
	);
	await button("Release").click();
	await sees(/^(fuzzing|reproducing)$/, page.locator(".heading"), LONG_MS);
}

export async function stoppingAndStarting(stage) {
	const { page, open, sees, button, card, inspect, cli, until } = stage;

	await signInAt(stage, "");
	await page.getByRole("img", { name: /Coverage.* ends at [1-9]/ }).waitFor();
	await button("Dismiss").click();
	await inspect("overview");
	await open("campaigns");
	await button("Stop demo").click();
	await button("Stop").click();
	await sees("stopped", card("History"));
	await button("Start demo").click();
	await page.getByLabel("Length").selectOption("15m");
	await button("Start").click();
	await sees("demo, run 2", card("Running and queued"));
	assert.equal(JSON.parse(cli(["campaign", "show", "2", "--json"])).duration_seconds, 900);
	await button("Stop demo").click();
	await button("Stop").click();
	await until("both runs have ended", async () => (await card("History").getByText("stopped").count()) === 2);
	await page.getByRole("link", { name: "demo, run 1" }).click();
	await sees("planted", card("Bugs"));
	await inspect("campaign");
}

export async function coverageDownToALine({ page, open, sees, card, inspect, cli }) {
	await open("coverage?path=demo/driver/device.c");
	await sees("static noinline long planted_get_status");
	await open("coverage");
	await inspect("coverage");
	for (const name of ["fs/", "open.c"])
		await card("Folders and files").getByRole("link", { name, exact: true }).click();
	await page
		.getByRole("button", { name: /^Line \d+, reached$/ })
		.first()
		.click();
	await sees(/\w\(/, page.locator(".witnesses pre"));

	const line = Number(/line=(\d+)/.exec(page.url())[1]);
	const path = /^SF:(.*)$/m.exec(cli(["corpus", "coverage", "fs/open.c", "--lcov", "-"]))[1];
	const { programs } = JSON.parse(cli(["corpus", "coverage", `fs/open.c:${line}`, "--json"]));

	await page.reload();
	await sees("A program that reaches it");
	assert.equal(
		await page.locator(".chosen .line code").textContent(),
		readFileSync(path, "utf8").split("\n")[line - 1],
	);
	assert.deepEqual(await page.locator(".witnesses pre").allTextContents(), programs);
	await inspect("source");

	await open("corpus?show=off");
	await sees("disabled", page.locator("tbody"));
	await open("corpus?sort=-runs");
	await sees(/\d+%/, page.locator("tbody"));
	await inspect("corpus");
	await page.locator("tbody td.number a").first().click();
	await sees(/runs in [\d.]+ ms/);
	await inspect("programs");
}
