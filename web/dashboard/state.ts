// A value that many components show.
import { useLayoutEffect, useReducer } from "preact/hooks";

export class Shared<T> {
	private readonly listeners = new Set<() => void>();

	constructor(public value: T) {}

	set(value: T): void {
		if (value === this.value) return;
		this.value = value;
		for (const listener of [...this.listeners]) listener();
	}

	/** Returns what ends it. */
	watch(listener: () => void): () => void {
		this.listeners.add(listener);
		return () => this.listeners.delete(listener);
	}
}

export function useShared<T>(shared: Shared<T>): T {
	const [, redraw] = useReducer((count: number, _: null) => count + 1, 0);

	useLayoutEffect(() => shared.watch(() => redraw(null)), [shared]);
	return shared.value;
}
