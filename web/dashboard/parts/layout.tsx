// The pieces that every page is made of.
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { dateTime, percent, relative, sentence } from "../format";
import { now } from "../live";
import type { Resource } from "../resource";

export type Tone = "good" | "bad" | "warn" | "info" | "plain";

interface Parent {
	children?: ComponentChildren;
}

export function Heading(
	props: Parent & { title: string; above?: ComponentChildren; marks?: ComponentChildren },
): JSX.Element {
	useEffect(() => {
		document.title = `${props.title} · labfuzz`;
	}, [props.title]);
	return (
		<div class="heading">
			<div class="name">
				{props.above && <p class="above">{props.above}</p>}
				<h1>{props.title}</h1>
				{props.marks && <p class="marks">{props.marks}</p>}
			</div>
			{props.children && <div class="buttons">{props.children}</div>}
		</div>
	);
}

export function Card(props: Parent & { title: ComponentChildren; tools?: ComponentChildren }): JSX.Element {
	return (
		<section class="card">
			<div class="card-top">
				<h2>{props.title}</h2>
				{props.tools && <div class="buttons">{props.tools}</div>}
			</div>
			{props.children}
		</section>
	);
}

export function Pill(props: Parent & { tone?: Tone }): JSX.Element {
	return <span class={`pill ${props.tone ?? "plain"}`}>{props.children}</span>;
}

export function Note(props: Parent & { tone: Tone }): JSX.Element {
	return <p class={`note ${props.tone}`}>{props.children}</p>;
}

export function Empty(props: Parent): JSX.Element {
	return <p class="empty">{props.children}</p>;
}

/** A fact without a value is left out. */
export function Facts(props: { facts: [string, ComponentChildren][]; large?: boolean }): JSX.Element {
	return (
		<dl class={props.large ? "figures" : "facts"}>
			{props.facts
				.filter(([, value]) => value || value === 0)
				.map(([name, value]) => (
					<div key={name}>
						<dt>{name}</dt>
						<dd>{value}</dd>
					</div>
				))}
		</dl>
	);
}

export function When(props: { date: number; exact?: boolean }): JSX.Element {
	const [exact, rough] = [dateTime(props.date), relative(props.date, now())];

	return (
		<time dateTime={new Date(props.date * 1000).toISOString()} title={props.exact ? rough : exact}>
			{props.exact ? exact : rough}
		</time>
	);
}

export function Share(props: { part: number; whole: number }): JSX.Element {
	return (
		<span class="share">
			<span class="bar">
				<span style={{ width: `${props.whole ? Math.min(100, (100 * props.part) / props.whole) : 0}%` }} />
			</span>
			<span>{percent(props.part, props.whole)}</span>
		</span>
	);
}

/** Shows a resource once it has come, or else why it has not. */
export function Loaded<T>(props: {
	from: Resource<T>;
	waiting?: string;
	children: (data: T) => ComponentChildren;
}): JSX.Element {
	const { data, error } = props.from;

	if (data !== undefined) return <>{props.children(data)}</>;
	return error ? (
		<Note tone="warn">{sentence(error.message)}</Note>
	) : (
		<p class="empty loading">{props.waiting ?? "Loading…"}</p>
	);
}

/** For a page whose subject has not come. */
export function Missing(props: { title: string; from: Resource<unknown> }): JSX.Element {
	return (
		<>
			<Heading title={props.title} />
			<Loaded from={props.from}>{() => null}</Loaded>
		</>
	);
}
