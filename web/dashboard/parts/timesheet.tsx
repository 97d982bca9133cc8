// Where board time went, as one bar.
import type { JSX } from "preact";
import { duration, percent } from "../format";

type Sheet = Record<string, number>;

export function addSheets(sheets: Sheet[]): Sheet {
	const sum: Sheet = {};

	for (const sheet of sheets)
		for (const [name, seconds] of Object.entries(sheet)) sum[name] = (sum[name] ?? 0) + seconds;
	return sum;
}

export function totalOf(sheet: Sheet): number {
	return Object.values(sheet).reduce((sum, seconds) => sum + seconds, 0);
}

export function Timesheet({ sheet }: { sheet: Sheet }): JSX.Element {
	const spent = Object.entries(sheet).filter(([, seconds]) => seconds >= 0.5);

	return (
		<div class="timesheet">
			<div class="stack">
				{spent.map(([name, seconds]) => (
					<span key={name} class={name} style={{ flexGrow: seconds }} />
				))}
			</div>
			<ul>
				{spent.map(([name, seconds]) => (
					<li key={name}>
						<span class={`swatch ${name}`} /> {name} <b>{percent(seconds, totalOf(sheet))}</b>{" "}
						<span class="muted">{duration(seconds)}</span>
					</li>
				))}
			</ul>
		</div>
	);
}
