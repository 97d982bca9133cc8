// Lists: their tables, filters and pages. All their state is in the address.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Api } from "../api";
import { count } from "../format";
import { route, setQuery } from "../router";

const TYPING_MS = 250;

export interface Column<Row> {
	title: string;
	cell: (row: Row) => ComponentChildren;
	/** The order that a first click asks for, such as "-crashes". */
	sort?: string;
	/** "number" stands to the right, "main" takes the spare room, and "extra" is left out on a phone. */
	kind?: string;
}

function Header<Row>({ column, order }: { column: Column<Row>; order?: string }): JSX.Element {
	const key = column.sort?.replace("-", "");
	const way = !key || order?.replace("-", "") !== key ? undefined : order === key ? "ascending" : "descending";
	const next = way === "ascending" ? `-${key}` : way ? key : column.sort;

	return (
		<th scope="col" class={column.kind} aria-sort={way}>
			{key ? (
				<button type="button" onClick={() => setQuery({ sort: next })}>
					{column.title}
				</button>
			) : (
				column.title
			)}
		</th>
	);
}

export function Table<Row>(props: {
	columns: Column<Row>[];
	rows: Row[];
	id: (row: Row, index: number) => string | number;
	order?: string;
}): JSX.Element {
	return (
		<table>
			<thead>
				<tr>
					{props.columns.map((column) => (
						<Header key={column.title} column={column} order={props.order} />
					))}
				</tr>
			</thead>
			<tbody>
				{props.rows.map((row, index) => (
					<tr key={props.id(row, index)}>
						{props.columns.map((column) => (
							<td key={column.title} class={column.kind}>
								{column.cell(row)}
							</td>
						))}
					</tr>
				))}
			</tbody>
		</table>
	);
}

export function Pager({ page, size }: { page: Api["Page"]; size: number }): JSX.Element | null {
	const go = (offset: number, button: HTMLElement): void => {
		setQuery({ offset: offset > 0 ? offset : null });
		button.closest(".card")?.firstElementChild?.scrollIntoView({ block: "nearest" });
	};

	if (!page.offset && page.next === null) return null;
	return (
		<div class="pager">
			<span>
				{page.offset < page.total
					? `${count(page.offset + 1)}–${count(page.next ?? page.total)}`
					: "Past the last"}{" "}
				of {count(page.total)}
			</span>
			<button
				type="button"
				disabled={!page.offset}
				onClick={(event) => go(Math.min(page.offset, page.total) - size, event.currentTarget)}
			>
				Previous
			</button>
			<button
				type="button"
				disabled={page.next === null}
				onClick={(event) => go(page.next ?? 0, event.currentTarget)}
			>
				Next
			</button>
		</div>
	);
}

/** The field is left to the user while they type, whatever else is drawn. */
export function Search({ label }: { label: string }): JSX.Element {
	const field = useRef<HTMLInputElement>(null);
	const timer = useRef<number>();
	const text = route.value.query.search ?? "";

	useEffect(() => {
		if (field.current && field.current !== document.activeElement) field.current.value = text;
	}, [text]);
	useEffect(() => () => clearTimeout(timer.current), []);
	return (
		<input
			ref={field}
			type="search"
			class="search"
			aria-label={label}
			placeholder={label}
			onInput={() => {
				clearTimeout(timer.current);
				timer.current = setTimeout(() => setQuery({ search: field.current?.value.trim() }), TYPING_MS);
			}}
		/>
	);
}

/** Sets the parameter `name`. Each option is a value and its label, and the first is the default. */
export function Choice(props: {
	label: string;
	name: string;
	options: [string, string][];
	clears?: string;
}): JSX.Element {
	const chosen = route.value.query[props.name] ?? props.options[0]?.[0] ?? "";
	const options = props.options.some(([value]) => value === chosen)
		? props.options
		: [...props.options, [chosen, chosen]];

	return (
		<select
			aria-label={props.label}
			value={chosen}
			onChange={(event) =>
				setQuery({ [props.clears ?? "offset"]: null, [props.name]: event.currentTarget.value })
			}
		>
			{options.map(([value, label]) => (
				<option key={value} value={value}>
					{label}
				</option>
			))}
		</select>
	);
}

export function asOptions(names: string[], first?: string): [string, string][] {
	const options = names.map((name): [string, string] => [name, name]);

	return first ? [["", first], ...options] : options;
}
