// @ts-check
// The overview and a bug's page, from the API's replies.
import { element, h } from "./dom.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {{name: string, arch: string, state: string, cause: ?string, boots: number, programs: number,
 *     programs_per_second: number, missing_fences: string[], quarantined: boolean, kernel_at_fault: boolean,
 *     hold: ?{holder: string, reason: string, until: number}, operation: ?{kind: string}, reproducing: ?number}} Board
 * @typedef {{date: number, applied: boolean, errors: string[], warnings: string[]}} Reload
 * @typedef {{seconds: number, programs: number, coverage: number}} Point
 * @typedef {{kernel: string, title: string, calls: string[], held: number}} Backoff
 * @typedef {{id: number, name: string, seconds: number, duration_seconds: ?number, programs: number,
 *     programs_per_second: number, coverage: number, corpus: number, timeline: Point[], backoffs: Backoff[],
 *     phase: string, bugs: {id: number, new: boolean}[]}} Campaign
 * @typedef {{boards: Board[], campaigns: Campaign[], bugs: number, reload: ?Reload}} Status
 * @typedef {{id: number, title: string, kind: string, crashes: number, first_seen: number, last_seen: number,
 *     state: string, substate: ?string, duplicate_of: ?number, repro_state?: ?string, reproducer?: ?string}} Bug
 * @typedef {{date: number, text: string, author: ?string}} BugEvent
 * @typedef {{date: number, kernel: string, build: number, board: string, result: string, tries: number,
 *     cause: ?string}} Retest
 * @typedef {{kind: string, state: string, started: number, result: ?{summary: string}}} Inquiry
 * @typedef {{fix: ?{commit: ?string, title: ?string}, duplicates: number[], history: BugEvent[], retests: Retest[],
 *     inquiries: Inquiry[]}} Life
 * @typedef {{date: number, board: string, kernel: string, corrupted: boolean, report: string, program: ?string,
 *     log: string, guilty_file: ?string, maintainers: string[], lists: string[], unsymbolized: ?string}} Sample
 * @typedef {{kind: string, program: string, c: ?string, hits: number, tries: number, sandbox: string, board: string,
 *     kernel: string}} Reproducer
 * @typedef {{model: string, arch?: string, result: string, note?: ?string}} Replay
 * @typedef {{state: string, stage: ?string, board: ?string, model: string, note: ?string, reproducer: ?Reproducer,
 *     replays: Replay[]}} Repro
 */

/** @type {Record<string, string>} */
const STATE_TONES = { running: ".good", failed: ".bad", quarantined: ".bad", idle: "" };
/** @type {Record<string, string>} */
const REPRODUCERS = { c: "C file", program: "programs only", queued: "queued", running: "searching", done: "none" };
/** @type {Record<string, [label: string, tone: string]>} */
const BUG_STATES = {
	"fixed": ["fixed", ".good"],
	"stopped": ["stopped reproducing", ".busy"],
	"regression": ["regression", ".bad"],
	"fix-fails": ["fix does not work", ".bad"],
	"fix-pending": ["fix named", ".busy"],
};
/** @type {Record<string, string>} */
const INQUIRIES = { cause: "Bisection for the cause", fix: "Bisection for the fix", test: "Test of a patch" };

/** @param {number} value */
const count = (value) => Math.round(value).toLocaleString("en-US");
/** @param {number} date */
const localTime = (date) => new Date(date * 1000).toLocaleString("sv-SE");

/** The two largest units, as in "3h 20m". @param {number} seconds */
function duration(seconds) {
	const s = Math.max(0, Math.floor(seconds));
	const parts = [`${Math.floor(s / 86400)}d`, `${Math.floor(s / 3600) % 24}h`, `${Math.floor(s / 60) % 60}m`, `${s % 60}s`];
	const first = parts.findIndex((part) => parseInt(part));

	return first < 0 ? "0s" : parts.slice(first, first + 2).filter((part) => parseInt(part)).join(" ");
}

/** @param {number} date */
function ago(date) {
	const seconds = Date.now() / 1000 - date;
	const text = seconds < 60 ? "just now" : `${duration(seconds - seconds % 60)} ago`;

	return element("span", { title: localTime(date) }, text);
}

/** @param {Child[]} words */
const empty = (...words) => h("p.card.empty", ...words);

/** @param {string} list @param {string} item @param {Record<string, Child>} values */
function facts(list, item, values) {
	return h(list, ...Object.entries(values).map(([name, value]) => h(item, h("dt", name), h("dd", value))));
}

/** @param {[heading: string, classes: string][]} columns @param {Child[][]} rows */
function table(columns, rows) {
	return h("div.card.table", h("table",
		h("thead", h("tr", ...columns.map(([heading, classes]) => h(`th${classes}`, heading)))),
		h("tbody", ...rows.map((row) => h("tr", ...row.map((cell, i) => h(`td${columns[i][1]}`, cell)))))));
}

/** @param {string} title @param {[seconds: number, value: number][]} points */
function plot(title, points) {
	const end = points[points.length - 1][0] || 1;
	const top = points.reduce((most, [, value]) => Math.max(most, value), 0);
	const line = points.map(([x, y]) => `${(100 * x / end).toFixed(2)},${(100 - 100 * y / (top || 1)).toFixed(2)}`);
	const shape = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title };

	return h("div",
		h("div.row.muted", h("span", title), h("span", `peak ${count(top)}`)),
		element("svg", shape,
			element("polygon", { points: `${100 * points[0][0] / end},100 ${line.join(" ")} 100,100` }),
			element("polyline", { points: line.join(" ") })),
		h("div.row.muted", h("span", "start"), h("span", duration(end))));
}

/** @param {Point[]} timeline */
function plots(timeline) {
	if (timeline.length < 3)
		return h("div.plots", h("p.muted", "Plots appear once the boards have run for a while."));
	return h("div.plots",
		plot("Coverage in kernel PCs", timeline.map((point) => [point.seconds, point.coverage])),
		plot("Programs a second", timeline.slice(1).map((point, i) => [
			point.seconds,
			(point.programs - timeline[i].programs) / (point.seconds - timeline[i].seconds || 1),
		])));
}

/** @param {Campaign} run */
function campaignCard(run) {
	const limit = run.duration_seconds;

	return h("div.card",
		h("div.row",
			h("h3", run.name),
			run.phase !== "fuzzing" && h("span.pill.busy", run.phase),
			h("span.muted", `run ${run.id} · ${count(run.programs)} programs`),
			h("span.muted", duration(run.seconds) + (limit ? ` of ${duration(limit)}` : ", until stopped"))),
		limit ? element("progress", { value: `${run.seconds}`, max: `${limit}`, "aria-label": "Time used" }) : null,
		plots(run.timeline));
}

/** @param {Board} board */
function boardCard(board) {
	return h("div.card",
		h("div.row",
			h("h3", board.name),
			h("span.muted", board.arch),
			h(`span.pill${STATE_TONES[board.state] ?? ".busy"}`, board.state.replace(/[_-]/g, " "))),
		facts("dl.facts", "div", {
			"Per second": count(board.programs_per_second),
			"Programs": count(board.programs),
			"Boots": count(board.boots),
		}),
		board.hold && h("p.note.busy", `Held by ${board.hold.holder} until ${localTime(board.hold.until)}: ${board.hold.reason}`),
		board.reproducing !== null && h("p.note.busy", "Reproducing ", bugLink(board.reproducing)),
		board.operation && h("p.note.busy", `In progress: ${board.operation.kind}`),
		board.cause && h(board.state === "failed" || board.quarantined ? "p.note.bad" : "p.note.busy",
			board.quarantined && "In quarantine: ", board.cause),
		board.kernel_at_fault && h("p.note.busy", "The kernel is at fault: no board of this model has booted this build."),
		board.missing_fences.length > 0 && h("p.note.busy", `Missing fences: ${board.missing_fences.join("; ")}`));
}

/** @param {number} id */
const bugLink = (id) => element("a", { href: `#bug/${id}` }, `bug ${id}`);

/** @param {Bug} bug */
function statePill(bug) {
	const [label, tone] = BUG_STATES[bug.substate ?? bug.state] ?? [bug.state, ""];

	return bug.duplicate_of ? h("span.pill", "duplicate of ", bugLink(bug.duplicate_of)) : h(`span.pill${tone}`, label);
}

/** @param {Bug[]} bugs @param {Campaign[]} campaigns */
function bugTable(bugs, campaigns) {
	const fresh = new Set(campaigns.flatMap((run) => run.bugs).filter((bug) => bug.new).map((bug) => bug.id));

	return table([["#", ".number.muted"], ["Title", ".wide"], ["State", ""], ["Crashes", ".number"], ["Reproducer", ""],
		["First seen", ".muted"], ["Last seen", ".muted"]],
		[...bugs].sort((a, b) => Number(b.state === "open") - Number(a.state === "open") || b.id - a.id).map((bug) => [
			`${bug.id}`,
			h("span", element("a", { href: `#bug/${bug.id}` }, bug.title), fresh.has(bug.id) && h("span.pill.bad", "new")),
			statePill(bug),
			count(bug.crashes),
			REPRODUCERS[bug.reproducer ?? (bug.state === "open" ? bug.repro_state : null) ?? "done"],
			ago(bug.first_seen),
			ago(bug.last_seen),
		]));
}

/** @param {Backoff[]} backoffs */
function backoffTable(backoffs) {
	return table([["Repeating crash", ".wide"], ["Calls held back", ""], ["Kernel", ".muted"], ["Programs changed", ".number"]],
		backoffs.map((backoff) => [
			backoff.title,
			h("div.mono", ...backoff.calls.map((call) => h("div", call))),
			backoff.kernel,
			count(backoff.held),
		]));
}

/** @param {?Reload} reload */
function reloadNotes(reload) {
	if (!reload || (reload.applied && !reload.warnings.length))
		return [];
	return [
		h("h2", "Settings"),
		h("div.card",
			`lab.conf ${reload.applied ? "was" : "could not be"} reloaded at ${localTime(reload.date)}`,
			reload.applied ? "." : ", so the old settings are in force.",
			...reload.errors.map((text) => h("p.note.bad", text)),
			...reload.warnings.map((text) => h("p.note.busy", text))),
	];
}

/** @param {Status} status @param {Bug[]} bugs */
export function overview({ boards, campaigns, reload }, bugs) {
	/** @param {(run: Campaign) => number} figure */
	const total = (figure) => campaigns.length ? count(campaigns.reduce((sum, run) => sum + figure(run), 0)) : "–";
	const backoffs = campaigns.flatMap((run) => run.backoffs);

	return [
		facts("dl.totals", "div.card", {
			"Boards fuzzing": `${boards.filter((board) => board.state === "running" && !board.reproducing).length} of ${boards.length}`,
			"Programs a second": total((run) => run.programs_per_second),
			"Coverage in kernel PCs": total((run) => run.coverage),
			"Programs in the corpus": total((run) => run.corpus),
			"Open bugs": count(bugs.filter((bug) => bug.state === "open").length),
		}),
		...reloadNotes(reload),
		h("h2", "Boards"),
		boards.length ? h("div.boards", ...boards.map(boardCard))
			: empty("No boards. Add a ", h("code", "[board]"), " section to lab.conf and send the daemon SIGHUP."),
		h("h2", "Campaigns"),
		campaigns.length ? h("div.stack", ...campaigns.map(campaignCard))
			: empty("No campaign is running. Start one with ", h("code", "labfuzz campaign run NAME"), "."),
		h("h2", "Bugs"),
		bugs.length ? bugTable(bugs, campaigns)
			: empty("No bugs on file. A crash appears here as soon as a board's console shows it."),
		h("h2", "Back-offs"),
		backoffs.length ? backoffTable(backoffs)
			: empty("None. When one crash keeps costing boots, the calls behind it are held back and listed here."),
	];
}

/** @param {string} title @param {?string} text */
const folded = (title, text) => text && h("details", h("summary", title), element("pre", { tabindex: "0" }, text));

/** @param {Sample} sample @param {boolean} open */
function sampleCard(sample, open) {
	return element("details.card", open ? { open: "" } : {},
		h("summary", localTime(sample.date), h("span.muted", `${sample.board} · ${sample.kernel}`),
			sample.corrupted && h("span.pill.busy", "corrupted")),
		sample.unsymbolized && h("p.note.busy", `Source lines are missing: ${sample.unsymbolized}`),
		element("pre", { tabindex: "0" }, sample.report),
		folded("The program that was running", sample.program),
		folded("Console log", sample.log));
}

/** @param {?Repro} repro @param {boolean} open */
function reproCards(repro, open) {
	const found = repro?.reproducer;
	const search = repro?.state === "running" ? `The search is ${repro.stage ?? "starting"}.`
		: open && repro?.state === "queued" && `The search waits for a board like ${repro.model}.`;

	if (!repro || !found)
		return [empty(search || `None${repro?.note ? `: ${repro.note}` : ""}.`)];
	return [
		h("div.card",
			facts("dl.facts", "div", {
				"Form": REPRODUCERS[found.kind],
				"Gave this bug": `${found.hits} of ${found.tries} tries`,
				"Checked on": `${found.board} · ${found.kernel}`,
				"Sandbox": found.sandbox,
			}),
			search && h("p.note.busy", search),
			repro.note && h("p.note.busy", repro.note),
			element("pre", { tabindex: "0" }, found.program),
			folded("The C file", found.c)),
		repro.replays.length > 0 && table([["Replayed on", ""], ["Architecture", ".muted"], ["Result", ""], ["Note", ".wide.muted"]],
			repro.replays.map((replay) => [replay.model, replay.arch, replay.result, replay.note])),
	];
}

/** @param {Life} life */
function lifeSections({ retests, inquiries, history }) {
	/** @param {string} title @param {[string, string][]} columns @param {Child[][]} rows */
	const section = (title, columns, rows) => rows.length ? [h("h2", title), table(columns, rows)] : [];

	return [
		...section("Last retests",
			[["Date", ".muted"], ["Kernel", ""], ["Build", ".number"], ["Board", ""], ["Result", ""], ["Tries", ".number"], ["Note", ".wide.muted"]],
			retests.map((retest) => [localTime(retest.date), retest.kernel, `${retest.build}`, retest.board, retest.result,
				`${retest.tries}`, retest.cause])),
		...section("Bisections and tests", [["Started", ".muted"], ["What", ""], ["Result", ".wide"]],
			inquiries.map((inquiry) => [localTime(inquiry.started), INQUIRIES[inquiry.kind], inquiry.result?.summary ?? inquiry.state])),
		...section("History", [["Date", ".muted"], ["By", ".muted"], ["What happened", ".wide.lines"]],
			history.map((event) => [localTime(event.date), event.author ?? "labfuzz", event.text])),
	];
}

const backLink = () => element("a", { href: "#" }, "← Overview");

/** @param {Bug & Life & {samples: Sample[], repro: ?Repro}} bug */
export function bugPage(bug) {
	const best = bug.samples.find((sample) => !sample.corrupted) ?? bug.samples[0];

	return [
		backLink(),
		h("h1", bug.title),
		facts("dl.facts.card", "div", {
			"Bug": `${bug.id}`,
			"State": statePill(bug),
			...bug.fix && { "Fix": [bug.fix.commit, bug.fix.title].filter(Boolean).join(" ") },
			...bug.duplicates.length > 0 && { "Duplicates": h("span", ...bug.duplicates.flatMap((id, i) => [i > 0 && ", ", bugLink(id)])) },
			"Kind": bug.kind,
			"Crashes": count(bug.crashes),
			"First seen": localTime(bug.first_seen),
			"Last seen": localTime(bug.last_seen),
			"Guilty file": best?.guilty_file ?? "unknown",
		}),
		h("p", element("a", { href: `api/v1/bugs/${bug.id}/bundle`, download: `bug-${bug.id}.tar.gz` }, "Download the bundle"),
			best?.maintainers?.length > 0 && h("span.muted", ` for ${[...best.maintainers, ...best.lists].join(", ")}`)),
		h("h2", "Reproducer"),
		h("div.stack", ...reproCards(bug.repro, bug.state === "open")),
		...lifeSections(bug),
		h("h2", "Reports"),
		best ? h("div.stack", ...bug.samples.map((sample) => sampleCard(sample, sample === best)))
			: empty("No report is stored for this bug."),
	];
}

/** @param {string} message */
export const notFound = (message) => [backLink(), h("h1", "Not found"), empty(message)];
