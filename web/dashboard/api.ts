// Requests to the daemon. Addresses are relative, so that a proxy may serve the page from any path.
import type { components } from "openapi";
import { Shared } from "./state";

export type Api = components["schemas"];
export type Query = Record<string, string | number | null | undefined>;

const TOKEN_KEY = `labfuzz token ${location.pathname}`;
/** A large kernel's first coverage takes minutes. The live stream is what notices a daemon that is gone. */
const PATIENCE_MS = 600_000;

export class ApiError extends Error {
	/** status is 0 where the daemon did not answer. */
	constructor(
		readonly status: number,
		message: string,
	) {
		super(message);
	}
}

function savedToken(): string | null {
	try {
		return sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY);
	} catch {
		return null;
	}
}

export const token = new Shared(savedToken());
/** Rises after each change, so that what is on the page is read again. */
export const edition = new Shared(0);

// Another tab has signed in or out.
addEventListener("storage", (event) => {
	if (event.key === TOKEN_KEY || event.key === null) token.set(savedToken());
});

export function setToken(secret: string | null, remember = false): void {
	try {
		localStorage.removeItem(TOKEN_KEY);
		sessionStorage.removeItem(TOKEN_KEY);
		if (secret) (remember ? localStorage : sessionStorage).setItem(TOKEN_KEY, secret);
	} catch {
		// Without storage, it lasts as long as the page.
	}
	token.set(secret);
}

export function withQuery(path: string, query: Query = {}): string {
	const pairs = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "");
	const text = pairs.map(([key, value]) => `${key}=${encodeURIComponent(String(value)).replaceAll("%2F", "/")}`);

	return text.length ? `${path}?${text.join("&")}` : path;
}

export async function request(path: string, init: RequestInit = {}, secret = token.value): Promise<Response> {
	const reply = await fetch(`api/v1/${path}`, {
		signal: AbortSignal.timeout(PATIENCE_MS),
		...init,
		headers: secret ? { Authorization: `Bearer ${secret}` } : {},
		// Under the page's own policy, a browser may give "null" as the origin of a POST.
		referrerPolicy: "same-origin",
	}).catch(() => {
		throw new ApiError(0, "the daemon is unreachable");
	});
	if (reply.ok) return reply;
	const body: Partial<Api["Error"]> = await reply.json().catch(() => ({}));

	throw body.error
		? new ApiError(reply.status, body.error.message)
		: new ApiError(0, `the daemon is unreachable: a proxy answered with status ${reply.status}`);
}

export async function get<T>(path: string, patienceMs = PATIENCE_MS): Promise<T> {
	const reply = await request(path, { signal: AbortSignal.timeout(patienceMs) });

	return reply.headers.get("Content-Type")?.startsWith("text/") ? (reply.text() as T) : reply.json();
}

export async function post<T>(path: string, body: object = {}): Promise<T> {
	const result: T = await (await request(path, { method: "POST", body: JSON.stringify(body) })).json();

	edition.set(edition.value + 1);
	return result;
}

export function asApiError(thrown: unknown): ApiError {
	return thrown instanceof ApiError
		? thrown
		: new ApiError(0, thrown instanceof Error ? thrown.message : "it failed");
}

export function sleep(ms: number): Promise<void> {
	return new Promise((resolve) => setTimeout(resolve, ms));
}
