// Two runs side by side.
import type { JSX } from "preact";
import type { Api } from "../api";
import { count, duration, shortHash, signed } from "../format";
import { Card, Empty, Heading, Missing, When } from "../parts/layout";
import { BuildLink, RunLink, RunState } from "../parts/names";
import { Plots } from "../parts/plots";
import { Table } from "../parts/table";
import { route } from "../router";
import { FiredBugs, useRun } from "./campaign";

type Run = Api["Campaign"];

interface Figure {
	name: string;
	of(run: Run): number;
	isTime?: boolean;
}

function sum(run: Run, key: "boots" | "crashes" | "fuzzing_seconds"): number {
	return run.boards.reduce((total, board) => total + board[key], 0);
}

const FIGURES: Figure[] = [
	{ name: "Coverage", of: (run) => run.coverage },
	{ name: "Corpus", of: (run) => run.corpus },
	{ name: "Programs run", of: (run) => run.programs },
	{ name: "Bugs that fired", of: (run) => run.bugs.length },
	{ name: "Crashes", of: (run) => sum(run, "crashes") },
	{ name: "Boots", of: (run) => sum(run, "boots") },
	{ name: "Length", of: (run) => run.seconds, isTime: true },
	{ name: "Board time fuzzing", of: (run) => sum(run, "fuzzing_seconds"), isTime: true },
];

function Figures({ a, b }: { a: Run; b: Run }): JSX.Element {
	const show = (figure: Figure, run: Run): string => (figure.isTime ? duration : count)(figure.of(run));
	const change = (figure: Figure): string => {
		const by = Math.round(figure.of(b) - figure.of(a));

		return !by ? "same" : figure.isTime ? `${by < 0 ? "−" : "+"}${duration(Math.abs(by))}` : signed(by);
	};

	return (
		<Table
			rows={FIGURES}
			id={(figure) => figure.name}
			columns={[
				{ title: "Figure", kind: "main", cell: (figure) => figure.name },
				{ title: `Run ${a.id}`, kind: "number", cell: (figure) => show(figure, a) },
				{ title: `Run ${b.id} `, kind: "number", cell: (figure) => show(figure, b) },
				{ title: "Change", kind: "number", cell: (figure) => <b>{change(figure)}</b> },
			]}
		/>
	);
}

function Built({ run }: { run: Run }): JSX.Element {
	return (
		<div class="entry">
			<h3>
				<RunLink id={run.id} name={run.name} /> <RunState run={run} />
			</h3>
			<p class="muted">
				Started <When date={run.started} exact />
			</p>
			{run.kernels.map((kernel) => (
				<p key={kernel.name}>
					{kernel.name}, <BuildLink id={kernel.build?.id} />: {count(kernel.coverage)} PCs
					{kernel.build?.parts.map(
						(part) =>
							part.commit && (
								<span key={part.component} class="muted">
									<br />
									<code>{shortHash(part.commit)}</code> {part.title}
								</span>
							),
					)}
				</p>
			))}
		</div>
	);
}

function Fired({ title, bugs }: { title: string; bugs: Run["bugs"] }): JSX.Element {
	return <Card title={title}>{bugs.length ? <FiredBugs bugs={bugs} /> : <Empty>No bug.</Empty>}</Card>;
}

export function ComparePage(): JSX.Element {
	const { query } = route.value;
	const [first, second] = [useRun(query.a), useRun(query.b)];
	const [a, b] = [first.data, second.data];

	if (!query.a || !query.b)
		return (
			<>
				<Heading title="Compare two runs" />
				<Empty>
					Tick two runs in <a href="#/campaigns">the history</a>.
				</Empty>
			</>
		);
	if (!a || !b) return <Missing title="Compare two runs" from={a ? second : first} />;
	const firedIn = (run: Run, id: number): boolean => run.bugs.some((bug) => bug.id === id);

	return (
		<>
			<Heading title={`Run ${b.id} against run ${a.id}`} above={<a href="#/campaigns">Campaigns</a>} />
			<div class="columns">
				<Card title="Figures">
					<Figures a={a} b={b} />
				</Card>
				<Card title="What ran">
					<Built run={a} />
					<Built run={b} />
				</Card>
			</div>
			<Card title="Against time">
				<Plots curves={[b, a].map((run) => ({ name: `Run ${run.id}`, timeline: run.timeline }))} />
			</Card>
			<Fired title={`Fired only in run ${b.id}`} bugs={b.bugs.filter((bug) => !firedIn(a, bug.id))} />
			<Fired title={`Fired only in run ${a.id}`} bugs={a.bugs.filter((bug) => !firedIn(b, bug.id))} />
			<Fired title="Fired in both" bugs={b.bugs.filter((bug) => firedIn(a, bug.id))} />
		</>
	);
}
