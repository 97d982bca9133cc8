// Scenes on the lab of tests/support/crowd.h.
import assert from "node:assert/strict";

export async function everyPage({ open, sees, inspect }) {
	for (const [name, hash, text] of [
		["crowd-overview", "", "Device or resource busy"],
		["crowd-board", "boards/b7", "labfuzz board test b7"],
		["crowd-bugs", "bugs", "1–50 of"],
		["crowd-bug", "bugs/4", "first commit with the bug"],
		["crowd-campaigns", "campaigns", "Tick two runs"],
		["crowd-campaign", "campaigns/6", "Compare with run 5"],
		["crowd-compare", "campaigns/compare?a=5&b=6", "Fired only in run 6"],
		["crowd-builds", "builds", "compile failed"],
		["crowd-build", "builds/7", "drivers/usb/core.o"],
	]) {
		await open(hash);
		await sees(text);
		await inspect(name);
	}
}

export async function findingBugs({ page, open, sees, until, button }) {
	const titles = () => page.locator("tbody td.main").allInnerTexts();

	await open("bugs");
	await page.getByRole("searchbox").pressSequentially("sensor warning");
	await sees("5 bugs");
	await button("Crashes").click();
	await until("the most crashes come first", async () => /_1,.*_29,.*_57,/.test((await titles()).join()));
	assert.match(page.url(), /#\/bugs\?search=sensor%20warning&sort=-crashes$/);

	const before = await titles();

	await page.reload();
	await sees("5 bugs");
	assert.deepEqual(await titles(), before);
	await page.getByRole("searchbox").fill("");
	await page.getByLabel("State").selectOption("Regressions");
	await sees("4 bugs");
	await page.getByLabel("State").selectOption("Any state");
	await sees("1–50 of 120");
	await button("Next").click();
	await sees("51–100 of 120");
	await open("bugs?state=all&offset=500");
	await sees("Past the last of 120");

	await open("campaigns");
	await page.getByLabel("Compare run 2").check();
	await page.getByLabel("Compare run 5").check();
	await page.getByRole("link", { name: "Compare runs 2 and 5" }).click();
	await sees("+450");
}

export async function updatesKeepThePlace({ page, open, sees, until, cli }) {
	const place = () => page.evaluate(() => [Math.round(scrollY), String(getSelection())]);

	await open("bugs?state=all&sort=id");
	const row = page.locator("tbody tr").nth(40);

	await row.getByRole("link").selectText();
	const before = await place();

	assert(before[0] > 0 && before[1].endsWith("_41"), `the place is ${before}`);
	cli(["bug", "set", "41", "invalid"]);
	await sees("invalid", row);
	assert.deepEqual(await place(), before);

	await row.getByRole("link").click();
	await sees("Where it fires");
	await page.goBack();
	await until("the list is where it was left", async () => (await place())[0] === before[0]);
}

export async function actingByKeyboard(stage) {
	const { page, open, sees, signIn, button, cli, card, inspect } = stage;
	const tabTo = async (name) => {
		for (let presses = 0; (await page.evaluate(() => document.activeElement.textContent)) !== name; presses++) {
			assert(presses < 40, `Tab never reaches ${name}`);
			await page.keyboard.press("Tab");
		}
	};

	stage.expectedStatuses = [400, 401];
	await open("bugs/8");
	await tabTo("Set state…");
	await page.keyboard.press("Enter");
	await signIn("viewer");
	await sees("is a viewer's");
	const name = await signIn("operator");

	await sees("Set the state of bug 8");
	await inspect("dialog");
	await page.keyboard.type("inv");
	await tabTo("Save");
	await page.keyboard.press("Enter");
	await sees(`by ${name}`, card("History"));
	assert.equal(JSON.parse(cli(["bug", "show", "8", "--json"])).state, "invalid");
	assert.equal(await page.evaluate(() => document.activeElement.textContent), "Set state…");

	// This lab's kernel is prebuilt and its crashes have no records, so each is refused, with the cause.
	await open("bugs/12");
	for (const [action, cause] of [
		["Reproduce", /has a record/],
		["Bisect", /git/],
		["Test a patch", /git|prebuilt|source/],
	]) {
		await button(`${action}…`).click();
		if (action === "Test a patch")
			await page.getByLabel("Patch files").setInputFiles({
				name: "1.patch",
				mimeType: "text/plain",
				buffer: Buffer.from("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-\xe4\n+b\n", "latin1"),
			});
		await page.locator("dialog button[type=submit]").click();
		await sees(cause, page.locator("dialog [role=alert]"));
		await page.keyboard.press("Escape");
	}
	await button("Copy repro.syz").click();
	await sees("Copied.");
	assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "getpid()\n");

	await open("access");
	await sees("bugs/8/set");
	await sees("patches: 1");
	await button("New token…").click();
	await page.getByLabel("Name").fill("made-here");
	await button("Create").click();
	await sees(/labfuzz_[0-9a-f]{48}/);
	await inspect("access");
	await button(`Revoke ${name}`).click();
	await button("Revoke").click();
	await sees("You were signed out");
}
