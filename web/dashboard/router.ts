// Each view's address is in the part after '#', which needs nothing of the daemon or a proxy.
import { type Query, withQuery } from "./api";
import { Shared } from "./state";

export interface Route {
	/** The path's names, decoded. */
	parts: string[];
	query: Record<string, string | undefined>;
	/** Where to scroll to, if the user has just come here. */
	arrivalY?: number;
}

function decode(text: string): string {
	try {
		return decodeURIComponent(text);
	} catch {
		return text;
	}
}

function read(arrivalY?: number): Route {
	const [, path = "", query = ""] = /^#?([^?]*)\??(.*)$/.exec(location.hash) ?? [];

	return {
		parts: path.split("/").filter(Boolean).map(decode),
		query: Object.fromEntries(new URLSearchParams(query)),
		arrivalY,
	};
}

export const route = new Shared(read());

export function href(parts: (string | number)[], query?: Query): string {
	return withQuery(`#/${parts.map(encodeURIComponent).join("/")}`, query);
}

/** This view with other parameters, from its first page. */
function hrefWith(changes: Query): string {
	return href(route.value.parts, { ...route.value.query, offset: null, ...changes });
}

/** Goes there without scrolling, moving the focus or adding to the history. */
export function setQuery(changes: Query): void {
	history.replaceState(history.state, "", hrefWith(changes));
	route.set(read());
}

export function startRouter(): void {
	let timer: number | undefined;
	const keepPlace = (): void => {
		clearTimeout(timer);
		history.replaceState({ y: scrollY }, "");
	};

	history.scrollRestoration = "manual";
	addEventListener("scroll", () => {
		clearTimeout(timer);
		timer = setTimeout(keepPlace, 200);
	});
	addEventListener("click", keepPlace, { capture: true });
	addEventListener("hashchange", () => {
		clearTimeout(timer);
		route.set(read(history.state?.y ?? 0));
	});
}
