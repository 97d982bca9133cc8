// Scenes on labs that are empty, hostile or behind a proxy. Their consoles echo what is typed.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const MARKUP = "<img src=x onerror=alert(1)>";

export async function emptyStates(stage) {
	const { page, open, sees, inspect, stateDir } = stage;

	stage.expectedStatuses = [400, 404];
	for (const [hash, text] of [
		["bugs", "No kernel has crashed yet"],
		["bugs/9", "There is no bug 9"],
		["boards/b", "the nearest is 'a'"],
		["boards/a", "No run has used this board yet"],
		["campaigns", "No run yet"],
		["builds", "labfuzz kernel build"],
		["coverage", "has no vmlinux"],
		["corpus", "No board has run this kernel yet"],
		["corpus/programs", "The corpus is empty"],
		["nowhere/%E0", "names nothing"],
		["", "labfuzz campaign run night"],
	]) {
		await open(hash);
		await sees(text);
	}
	await inspect("empty-overview");

	const daemon = Number(readFileSync(`${stateDir}/test.pid`, "utf8"));

	// A daemon that hangs leaves its connections open, which is harder to notice than one that has ended.
	process.kill(daemon, "SIGSTOP");
	try {
		await sees("The daemon is unreachable");
		await sees("labfuzz campaign run night");
		await inspect("unreachable");
	} finally {
		process.kill(daemon, "SIGCONT");
	}
	await page.getByText("The daemon is unreachable").waitFor({ state: "detached" });
	await sees(/^live$/);
}

export async function hostileText({ page, open, sees, cli, button, signIn, until }) {
	const terminal = page.locator(".xterm-rows");
	const escapes = [
		"\x1b[2J\x1b[3J\x1b[H\x1bc", // clear and reset
		"\x1b]0;retitled\x07",
		"\x1b]8;;https://elsewhere.example\x1b\\link\x1b]8;;\x1b\\",
		"\x1b]52;c;ZXZpbA==\x07", // the clipboard
		"\x1b[6n\x1b[c\x1bP$qm\x1b\\\x05", // questions that a terminal answers
		"\x1b[8m\x1b[31;42m\u009b8m\x1b[?1049h\x1b[?1000h\u202e",
		"\x1b]0;unended ",
	];
	let typed = 0;

	cli(["board", "hold", "a", "--reason", MARKUP, "--for", "1h", "--holder", MARKUP]);
	for (const hash of ["", "bugs", "bugs/1", "boards/a"]) {
		await open(hash);
		await sees(MARKUP);
		assert.equal(await page.locator('main img, a[href^="//"], main b b').count(), 0);
	}
	await open("bugs/1");
	await page.locator("main").getByRole("link", { name: "<b>&amp;]]>" }).first().waitFor();
	await until("the title names the tab", async () => (await page.title()).startsWith(MARKUP));

	// With an operator at a held board, a terminal's answer would be typed into it.
	await open("boards/a");
	await button("Sign in").click();
	await signIn();
	await sees("Click the console to type");
	page.on("request", (request) => {
		typed += request.url().endsWith("/console/input") ? 1 : 0;
	});
	cli(["board", "console", "a", "--raw", "--linger", "0s"], `before\n${MARKUP}\n${escapes.join("\n")}after\n`);
	await sees("after", terminal);
	assert.match(await terminal.innerText(), /before\s+<img\ssrc=x\sonerror=alert\(1\)>/);
	assert.equal(
		await page
			.locator(".xterm img, .xterm a, .xterm [class*=xterm-fg], .xterm [class*=xterm-bg], .enable-mouse-events")
			.count(),
		0,
	);
	assert.equal(await page.title(), "a · labfuzz");
	await terminal.getByText("before").dblclick({ force: true });
	await page.keyboard.press("Control+c");
	assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "before");
	assert.equal(typed, 0);
}

export async function behindNginx(stage) {
	const { page, url, sees, signIn, button, cli, inspect, until } = stage;
	const terminal = page.locator(".xterm-rows");
	let polls = 0;

	stage.expectedStatuses = [401];
	page.on("request", (request) => {
		polls += request.url().includes("/console?") ? 1 : 0;
	});
	await page.goto(url.slice(0, -1));
	await sees("reading them takes a token");
	assert.equal(page.url(), url);
	await inspect("sign-in");
	const name = await signIn();

	await page.getByRole("link", { name: /^a\b/ }).click();
	await button("Hold…").click();
	await page.getByLabel("Reason").fill("through the proxy");
	await button("Hold").click();
	await sees("Click the console to type");
	await page.locator(".xterm").click();
	await page.keyboard.type("there and back");
	await until("the echo", async () => /there\sand\sback/.test(await terminal.innerText()));
	await sees(/^live$/);
	assert.equal(polls, 0);
	await page.keyboard.press("Shift+Tab");
	assert.equal(await page.evaluate(() => document.activeElement.textContent), "Download log");

	cli(["token", "revoke", name]);
	await sees("reading them takes a token");
	assert.equal(await page.getByText("through the proxy").count(), 0);
}

export async function pollingWithAConsole(stage) {
	const { page, url, open, sees, cli, button, signIn } = stage;
	const terminal = page.locator(".xterm-rows");
	const streams = new AbortController();
	const print = (text) => cli(["board", "console", "a", "--raw", "--linger", "1s"], text);

	stage.expectedStatuses = [503];
	cli(["board", "hold", "a", "--reason", "a probe is attached", "--for", "1h", "--holder", "admin"]);
	print("earlier\n");
	const taken = await Promise.all(
		Array.from({ length: 64 }, () => fetch(`${url}api/v1/events`, { signal: streams.signal })),
	);

	await open("boards/a");
	await sees(/^polling$/);
	await sees("earlier", terminal);
	await button("Sign in").click();
	await signIn();
	await sees("Click the console to type");
	await page.locator(".xterm").click();
	await page.keyboard.type("typed");
	await sees("typed", terminal);
	assert(taken.every((reply) => reply.ok));
	streams.abort();
	await sees(/^live$/);

	// Another daemon's positions say nothing of what the page has seen, even where they are later.
	await page.route("**/api/v1/events*", (route) => route.abort());
	await page.route("**/console?*", async (route) => {
		await route.fulfill({ json: { ...(await (await route.fetch()).json()), epoch: "another" } });
	});
	await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
	await sees(/the\sdaemon\shas\srestarted/, terminal);
	await page.unrouteAll({ behavior: "wait" });

	await button("Release…").click();
	await sees("admin holds it: a probe is attached");
	await button("Release").click();
	await sees("Released by operator-");

	const other = await page.context().newPage();

	await other.goto(url);
	await button("Sign out", other).click();
	await page.bringToFront();
	await button("Sign in").waitFor();
}
