// The page's one live stream: the overview, and the console of the board that is shown.
import { type Api, asApiError, edition, get, request, setToken, sleep, token, withQuery } from "./api";
import { Shared } from "./state";

/** The daemon sends an overview every two seconds. */
const SILENCE_MS = 6000;
const RETRY_MS = 2000;
const POLL_CONSOLE_MS = 250;
/** After a piece of this size, more is likely to be waiting. */
const LARGE_PIECE_BYTES = 1 << 16;

export interface Link {
	state: "connecting" | "live" | "polling" | "lost" | "locked";
	cause?: string;
}

export interface ConsoleWatcher {
	board: string;
	from: number;
	take(piece: Api["ConsoleOutput"]): void;
}

export const overview = new Shared<Api["Overview"] | null>(null);
export const link = new Shared<Link>({ state: "connecting" });
export const session = new Shared<Api["Session"]>({ name: null, role: null });
export const watcher = new Shared<ConsoleWatcher | null>(null);

let skewSeconds = 0;
let current = new AbortController();

/** By the daemon's clock, in seconds since 1970. */
export function now(): number {
	return Date.now() / 1000 + skewSeconds;
}

function takeOverview(data: Api["Overview"], state: Link["state"]): void {
	skewSeconds = data.date - Date.now() / 1000;
	if (overview.value && overview.value.bugs !== data.bugs) edition.set(edition.value + 1);
	overview.set(data);
	if (link.value.state !== state) link.set({ state });
}

function takePiece(to: ConsoleWatcher | null, piece: Api["ConsoleOutput"]): void {
	if (!to || to !== watcher.value) return;
	to.take(piece);
	to.from = piece.next;
}

/** EventSource cannot send a token, so the events are read from a plain reply. */
async function stream(ended: AbortSignal): Promise<void> {
	const to = watcher.value;
	const connection = new AbortController();
	const hangUp = (): void => connection.abort();
	let timer = setTimeout(hangUp, SILENCE_MS);

	ended.addEventListener("abort", hangUp);
	try {
		const reply = await request(withQuery("events", { console: to?.board, from: to?.from }), {
			signal: connection.signal,
		});
		const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();

		for (let pending = "", part = await reader?.read(); part && !part.done; part = await reader?.read()) {
			const events = (pending + part.value).split("\n\n");

			pending = events.pop() ?? "";
			clearTimeout(timer);
			timer = setTimeout(hangUp, SILENCE_MS);
			for (const event of events) {
				const [, name, data = "null"] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];

				if (name === "overview") takeOverview(JSON.parse(data), "live");
				else if (name === "console") takePiece(to, JSON.parse(data));
				else if (name === "error") link.set({ state: "lost", cause: JSON.parse(data).error.message });
			}
		}
	} finally {
		clearTimeout(timer);
		ended.removeEventListener("abort", hangUp);
	}
}

/** For when no stream can be had: all are taken, or a proxy holds them back. It lasts until the next try. */
async function poll(ended: AbortSignal): Promise<void> {
	const to = watcher.value;

	takeOverview(await get("overview", SILENCE_MS), "polling");
	for (const until = Date.now() + RETRY_MS; !ended.aborted && Date.now() < until; ) {
		const path = to && withQuery(`boards/${to.board}/console`, { from: to.from });
		const piece = path ? await get<Api["ConsoleOutput"]>(path, SILENCE_MS).catch(() => null) : null;

		if (piece && !ended.aborted) takePiece(to, piece);
		if (!piece || piece.next - piece.from < LARGE_PIECE_BYTES) await sleep(piece ? POLL_CONSOLE_MS : RETRY_MS);
	}
}

async function keepUp(ended: AbortSignal): Promise<void> {
	while (!ended.aborted) {
		try {
			const who = await get<Api["Session"]>("session", SILENCE_MS);
			if (ended.aborted) return;
			session.set(who);
			await stream(ended).catch(() => {});
			if (!ended.aborted) await poll(ended);
		} catch (thrown) {
			const error = asApiError(thrown);

			if (ended.aborted) return;
			if (error.status === 401) return refuse(error.message);
			link.set({ state: "lost", cause: error.message });
			await sleep(RETRY_MS);
		}
	}
}

/** Why the last token was dropped, until another is taken. */
export const refusal = new Shared<string | null>(null);

function refuse(cause: string): void {
	session.set({ name: null, role: null });
	if (token.value) {
		refusal.set(cause);
		setToken(null);
	} else {
		overview.set(null);
		link.set({ state: "locked" });
	}
}

/** A hidden tab gives up its stream, since a browser makes only six connections to one host. */
function reconnect(): void {
	current.abort();
	current = new AbortController();
	if (!document.hidden) void keepUp(current.signal);
}

export function startLive(): void {
	token.watch(reconnect);
	watcher.watch(reconnect);
	document.addEventListener("visibilitychange", reconnect);
	reconnect();
}
