// Figures and dates as people read them.
const counts = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const shortCounts = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function count(value: number): string {
	return counts.format(value);
}

export function shortCount(value: number): string {
	return shortCounts.format(value);
}

export function signed(value: number): string {
	return `${value < 0 ? "−" : "+"}${count(Math.abs(value))}`;
}

export function plural(value: number, one: string, many = `${one}s`): string {
	return `${count(value)} ${value === 1 ? one : many}`;
}

/** Only none is 0%, and only all is 100%. */
export function percent(part: number, whole: number): string {
	const share = whole ? (100 * part) / whole : 0;

	if (share > 0 && share < 1) return "<1%";
	return `${share < 100 ? Math.min(99, Math.round(share)) : 100}%`;
}

/** The two largest units, such as "2h 5m". */
export function duration(seconds: number): string {
	const whole = Math.max(0, Math.round(seconds));
	const units: [number, string][] = [
		[Math.floor(whole / 86400), "d"],
		[Math.floor(whole / 3600) % 24, "h"],
		[Math.floor(whole / 60) % 60, "m"],
		[whole % 60, "s"],
	];
	const first = units.findIndex(([amount]) => amount > 0);

	return first < 0
		? "0s"
		: units
				.slice(first, first + 2)
				.flatMap(([amount, unit]) => (amount ? amount + unit : []))
				.join(" ");
}

export function relative(date: number, now: number): string {
	const gap = Math.abs(now - date);
	const text = duration(gap).split(" ")[0];

	if (gap < 60) return date > now + 2 ? "in under a minute" : "just now";
	return date > now ? `in ${text}` : `${text} ago`;
}

/** In local time, such as "2026-03-14 02:05:09". */
export function dateTime(date: number): string {
	const local = new Date(date * 1000);

	return new Date(local.getTime() - local.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

export function shortHash(hash: string | null | undefined): string {
	return hash?.slice(0, 12) ?? "";
}

/** The daemon's messages start in lower case and have no full stop. A name in front keeps its case. */
export function sentence(text: string): string {
	return text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()) + (/[.!?]$/.test(text) ? "" : ".");
}
