// One file, line by line, with the programs that reach a line.
import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { type Api, withQuery } from "../api";
import { plural, sentence } from "../format";
import { Card, Loaded, Note, Share } from "../parts/layout";
import { Table } from "../parts/table";
import { CopyButton, Text } from "../parts/text";
import { useResource } from "../resource";
import { route, setQuery } from "../router";

export const COVERAGE_EVERY_MS = 30_000;

const MARKS = { all: ["✓", "reached"], some: ["◐", "partly reached"], none: ["✗", "not reached"] };

type Row = Api["CoverageRow"];

interface File {
	kernel: string;
	path: string;
}

function reachOf(row: Row): keyof typeof MARKS {
	return !row.blocks_covered ? "none" : row.blocks_covered < row.blocks ? "some" : "all";
}

function showLine(line: number | string | null | undefined): void {
	document.getElementById(`line-${line}`)?.scrollIntoView({ block: "center" });
}

function Witnesses({ kernel, path, row }: File & { row: Row }): JSX.Element {
	const resource = useResource<Api["Coverage"]>(
		row.blocks_covered ? withQuery("corpus/coverage", { kernel, path, line: row.line }) : null,
		COVERAGE_EVERY_MS,
	);

	return (
		<div class="witnesses">
			<p>
				Line {row.line}, in <code>{row.function}</code>: {row.blocks_covered} of {plural(row.blocks, "block")}{" "}
				reached.{row.blocks_covered ? "" : " No program gets here."}
			</p>
			{row.blocks_covered > 0 && (
				<Loaded from={resource}>
					{({ programs }) =>
						programs.map((program) => (
							<div key={program} class="entry">
								<div class="card-top">
									<h3>A program that reaches it</h3>
									<CopyButton text={program} what="the program" />
								</div>
								<Text text={program} short />
							</div>
						))
					}
				</Loaded>
			)}
		</div>
	);
}

function Line({
	file,
	number,
	text,
	row,
	isChosen,
}: {
	file: File;
	number: number;
	text: string;
	row?: Row;
	isChosen: boolean;
}): JSX.Element {
	const reach = row && reachOf(row);

	return (
		<div id={`line-${number}`} class={`${reach ?? ""} ${isChosen ? "chosen" : ""}`}>
			<div class="line">
				{reach ? (
					<button
						type="button"
						aria-expanded={isChosen}
						aria-label={`Line ${number}, ${MARKS[reach][1]}`}
						data-mark={MARKS[reach][0]}
						onClick={() => setQuery({ line: isChosen ? null : number })}
					>
						{number}
					</button>
				) : (
					<span class="number">{number}</span>
				)}
				<code>{text}</code>
			</div>
			{isChosen && row && <Witnesses {...file} row={row} />}
		</div>
	);
}

function Lines({ kernel, path, text, rows }: File & { text: string | null; rows: Row[] }): JSX.Element {
	const chosen = Number(route.value.query.line);

	useEffect(() => showLine(route.value.query.line), []);
	// A file has thousands of lines, and the page is drawn again every two seconds.
	return useMemo(() => {
		const byLine = new Map(rows.map((row) => [row.line, row]));
		const lines =
			text === null
				? rows.map((row): [number, string] => [row.line ?? 0, `in ${row.function}`])
				: text
						.replace(/\n$/, "")
						.split("\n")
						.map((line, index): [number, string] => [index + 1, line]);

		return (
			<div class="source">
				{lines.map(([number, line]) => (
					<Line
						key={number}
						file={{ kernel, path }}
						number={number}
						text={line}
						row={byLine.get(number)}
						isChosen={number === chosen}
					/>
				))}
			</div>
		);
	}, [kernel, path, text, rows, chosen]);
}

export function SourceFile({ kernel, path, functions }: File & { functions: Row[] }): JSX.Element {
	const source = useResource<Api["Source"]>(withQuery("corpus/source", { kernel, path }), 4 * COVERAGE_EVERY_MS);
	const lines = useResource<Api["Coverage"]>(
		withQuery("corpus/coverage", { kernel, path, by: "line" }),
		COVERAGE_EVERY_MS,
	);
	const jump = (row: Row): void => {
		setQuery({ line: row.line });
		setTimeout(() => {
			showLine(row.line);
			document.querySelector<HTMLElement>(`#line-${row.line} button`)?.focus();
		});
	};

	return (
		<Card
			title="Source"
			tools={
				<span class="legend">
					{Object.entries(MARKS).map(([reach, [mark, label]]) => (
						<span key={reach} class={reach}>
							{mark} {label}
						</span>
					))}
				</span>
			}
		>
			<p class="muted">
				Only lines where the compiler begins a block are marked. Choose a marked line's number to see the
				programs that reach it.
			</p>
			<details>
				<summary>{plural(functions.length, "function")}</summary>
				<Table
					rows={functions}
					id={(row) => `${row.function}`}
					columns={[
						{
							title: "Function",
							kind: "main",
							cell: (row) => (
								<button type="button" class="link" onClick={() => jump(row)}>
									{row.function ?? `line ${row.line}`}
								</button>
							),
						},
						{ title: "Lines reached", cell: (row) => <Share part={row.lines_covered} whole={row.lines} /> },
					]}
				/>
			</details>
			{source.data?.missing && <Note tone="warn">{sentence(`the text is missing: ${source.data.missing}`)}</Note>}
			<Loaded from={source}>
				{({ text }) => (
					<Loaded from={lines}>
						{({ rows }) => <Lines kernel={kernel} path={path} text={text} rows={rows} />}
					</Loaded>
				)}
			</Loaded>
		</Card>
	);
}
