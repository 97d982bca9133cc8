// What a page reads from the daemon, and reads again for as long as it is shown.
import { useEffect, useState } from "preact/hooks";
import { type ApiError, asApiError, edition, get, token } from "./api";
import { useShared } from "./state";

const REMEMBERED = 30;

export interface Resource<T> {
	data?: T;
	error?: ApiError;
}

/** So that going back shows a page at once, at its old length. */
const recent = new Map<string, unknown>();

token.watch(() => recent.clear());

function remember(path: string, data: unknown): void {
	recent.delete(path);
	recent.set(path, data);
	for (const old of [...recent.keys()].slice(0, -REMEMBERED)) recent.delete(old);
}

/** A null path reads nothing. After a change of path, the old data stays until the new has come. */
export function useResource<T>(path: string | null, everyMs = 5000): Resource<T> {
	const [last, setLast] = useState<Resource<T>>({});
	const changes = useShared(edition);

	useEffect(() => {
		if (!path) return;
		let timer: number | undefined;
		let [isShown, isReading] = [true, false];
		const read = async (): Promise<void> => {
			if (isReading || document.hidden) return;
			clearTimeout(timer);
			isReading = true;
			let wait = everyMs;
			try {
				const data = await get<T>(path);
				remember(path, data);
				if (isShown) setLast({ data });
			} catch (thrown) {
				const error = asApiError(thrown);
				const isPassing = error.status === 0 || error.status === 503;
				if (!isPassing) recent.delete(path);
				if (isShown) setLast({ data: recent.get(path) as T | undefined, error });
				wait = Math.min(everyMs, 5000);
			}
			isReading = false;
			if (isShown && Number.isFinite(wait)) timer = setTimeout(read, wait);
		};

		void read();
		document.addEventListener("visibilitychange", read);
		return () => {
			isShown = false;
			clearTimeout(timer);
			document.removeEventListener("visibilitychange", read);
		};
	}, [path, everyMs, changes]);
	return path ? { ...last, data: (recent.get(path) as T | undefined) ?? last.data } : {};
}
