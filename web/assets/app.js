// @ts-check
// Keeps the view that the address names up to date.
import { patch } from "./dom.js";
import { bugPage, notFound, overview } from "./views.js";

const POLL_MS = 2000;
const TIMEOUT_MS = 8000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const link = /** @type {HTMLElement} */ (document.getElementById("link"));
const alertBar = /** @type {HTMLElement} */ (document.getElementById("alert"));

/** An error that the daemon itself answered with. */
class Refusal extends Error {
	/** @param {{kind: string, message: string}} error */
	constructor(error) {
		super(error.message);
		this.kind = error.kind;
	}
}

/** @param {string} path */
async function get(path) {
	const response = await fetch(`api/v1/${path}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
	const body = await response.json();

	if (!response.ok)
		throw new Refusal(body.error);
	return body;
}

/** Fetches what the address needs, and returns what draws it. @returns {Promise<() => Node[]>} */
async function load() {
	const id = /^#bug\/(\d+)$/.exec(location.hash)?.[1];

	if (!id) {
		const [status, { bugs }] = await Promise.all([get("status"), get("bugs")]);

		return () => overview(status, bugs);
	}
	try {
		const bug = await get(`bugs/${id}`);

		return () => bugPage(bug);
	} catch (error) {
		if (error instanceof Refusal && error.kind === "not_found")
			return notFound.bind(null, error.message);
		throw error;
	}
}

/** @param {string} state @param {string} trouble empty while all is well */
function showLink(state, trouble) {
	link.textContent = state;
	link.className = trouble ? "pill bad" : "pill good";
	alertBar.hidden = !trouble;
	if (alertBar.textContent !== trouble)
		alertBar.textContent = trouble;
	main.classList.toggle("stale", Boolean(trouble));
}

let timer = 0;
let latest = 0;
let updated = "";

async function refresh() {
	const turn = ++latest;

	clearTimeout(timer);
	const outcome = await load().catch((/** @type {Error} */ error) => error);

	if (turn !== latest)
		return;
	if (!document.hidden)
		timer = setTimeout(refresh, POLL_MS);
	if (outcome instanceof Refusal) {
		showLink("error", `The daemon answers with an error: ${outcome.message}`);
	} else if (typeof outcome !== "function") {
		showLink("offline", `The daemon is unreachable.${updated && ` This is how things stood at ${updated}.`} Still trying.`);
	} else {
		updated = new Date().toLocaleTimeString("sv-SE");
		showLink("live", "");
		patch(main, outcome());
		document.title = [main.querySelector("h1")?.textContent, "labfuzz"].filter(Boolean).join(" · ");
	}
}

addEventListener("hashchange", () => {
	main.replaceChildren();
	refresh();
});
document.addEventListener("visibilitychange", refresh);
refresh();
