// Coverage of the source, from the top of the tree down to a file.
import type { JSX } from "preact";
import { type Api, withQuery } from "../api";
import { count, percent } from "../format";
import { Card, Empty, Facts, Heading, Loaded, Note, Share } from "../parts/layout";
import { asOptions, Choice, Table } from "../parts/table";
import { SaveButton } from "../parts/text";
import { useResource } from "../resource";
import { href, route } from "../router";
import { COVERAGE_EVERY_MS, SourceFile } from "./source";

type Row = Api["CoverageRow"];

const ORDERS: Record<string, (a: Row, b: Row) => number> = {
	name: (a, b) => Number(b.path.endsWith("/")) - Number(a.path.endsWith("/")) || a.path.localeCompare(b.path),
	share: (a, b) => a.lines_covered / a.lines - b.lines_covered / b.lines,
	lines: (a, b) => a.lines_covered - b.lines_covered,
	functions: (a, b) => a.functions_covered - b.functions_covered,
};

export function NoKernel({ title }: { title: string }): JSX.Element {
	return (
		<>
			<Heading title={title} />
			<Empty>
				There is no kernel. Add a <code>[kernel]</code> section to <code>lab.conf</code>.
			</Empty>
		</>
	);
}

function Trail({ kernel, path }: { kernel: string; path: string }): JSX.Element {
	const folders = [...path.replace(/\/$/, "").matchAll(/([^/]+)\//g)];

	return (
		<>
			<a href={href(["coverage"], { kernel })}>{kernel}</a>
			{folders.map((folder) => (
				<span key={folder.index}>
					{" "}
					/{" "}
					<a href={href(["coverage"], { kernel, path: path.slice(0, folder.index + folder[0].length) })}>
						{folder[1]}
					</a>
				</span>
			))}
		</>
	);
}

function Folder({ coverage }: { coverage: Api["Coverage"] }): JSX.Element {
	const { sort = "name" } = route.value.query;
	const rows = [...coverage.rows].sort(new Map(Object.entries(ORDERS)).get(sort.replace("-", "")));
	const path = coverage.path ?? "";

	return (
		<Card title="Folders and files">
			<Table
				rows={sort.startsWith("-") ? rows.reverse() : rows}
				id={(row) => row.path}
				order={sort}
				columns={[
					{
						title: "Name",
						sort: "name",
						kind: "main",
						cell: (row) => (
							<a href={href(["coverage"], { kernel: coverage.kernel, path: row.path })}>
								{row.path.startsWith(path) ? row.path.slice(path.length) : row.path}
							</a>
						),
					},
					{
						title: "Lines reached",
						sort: "-share",
						cell: (row) => <Share part={row.lines_covered} whole={row.lines} />,
					},
					{
						title: "Lines",
						sort: "-lines",
						kind: "number extra",
						cell: (row) => (
							<>
								{count(row.lines_covered)} <span class="muted">of {count(row.lines)}</span>
							</>
						),
					},
					{
						title: "Functions",
						sort: "-functions",
						kind: "number extra",
						cell: (row) => (
							<>
								{count(row.functions_covered)} <span class="muted">of {count(row.functions)}</span>
							</>
						),
					},
				]}
			/>
		</Card>
	);
}

function View({ kernel, path }: { kernel: string; path: string }): JSX.Element {
	const resource = useResource<Api["Coverage"]>(withQuery("corpus/coverage", { kernel, path }), COVERAGE_EVERY_MS);

	return (
		<Loaded
			from={resource}
			waiting="Reading the kernel's debug information. The first time for a build, this may take minutes."
		>
			{(coverage) => (
				<>
					{!coverage.entries && (
						<Note tone="info">
							This build has no corpus yet, so nothing is reached.{" "}
							<a href="#/campaigns">Start a campaign.</a>
						</Note>
					)}
					<div class="card">
						<Facts
							large
							facts={[
								...(["lines", "functions", "blocks"] as const).map((unit): [string, JSX.Element] => [
									`Reached ${unit}`,
									<>
										{percent(coverage.total[`${unit}_covered`], coverage.total[unit])}{" "}
										<small>
											{count(coverage.total[`${unit}_covered`])} of {count(coverage.total[unit])}
										</small>
									</>,
								]),
								[
									"Programs in the whole corpus",
									<a key="corpus" href={href(["corpus", "programs"], { kernel })}>
										{count(coverage.entries)}
									</a>,
								],
							]}
						/>
					</div>
					{coverage.by === "function" ? (
						<SourceFile kernel={kernel} path={path} functions={coverage.rows} />
					) : (
						<Folder coverage={coverage} />
					)}
				</>
			)}
		</Loaded>
	);
}

export function CoveragePage({ lab }: { lab: Api["Overview"] }): JSX.Element {
	const { kernel = lab.kernels[0], path = "" } = route.value.query;

	if (!kernel) return <NoKernel title="Coverage" />;
	return (
		<>
			<Heading
				title={path.match(/[^/]+\/?$/)?.[0] ?? "Coverage"}
				above={path ? <Trail kernel={kernel} path={path} /> : undefined}
			>
				<Choice label="Kernel" name="kernel" clears="line" options={asOptions(lab.kernels)} />
				<SaveButton
					file={`${kernel}.info`}
					label="Download for lcov"
					path={withQuery("corpus/lcov", { kernel, path })}
				/>
			</Heading>
			<View key={`${kernel} ${path}`} kernel={kernel} path={path} />
		</>
	);
}
