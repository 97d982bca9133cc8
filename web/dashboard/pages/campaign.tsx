// The summary of one run.
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Api } from "../api";
import { count, duration, sentence } from "../format";
import { Card, Empty, Heading, Missing, Note, Pill, Share, type Tone, When } from "../parts/layout";
import { BoardLink, BugLink, BuildLink, hasEnded, ReproducerMark, RunState } from "../parts/names";
import { Plots } from "../parts/plots";
import { Change, RunFigures, StopButton } from "../parts/runs";
import { Table } from "../parts/table";
import { SaveButton } from "../parts/text";
import { addSheets, Timesheet, totalOf } from "../parts/timesheet";
import { useResource } from "../resource";
import { href } from "../router";

type Run = Api["Campaign"];

const STATUS_TONES: Record<string, Tone> = { returned: "bad", new: "warn", known: "plain" };

export function FiredBugs({ bugs }: { bugs: Run["bugs"] }): JSX.Element {
	const rank = (bug: Run["bugs"][number]): number => Object.keys(STATUS_TONES).indexOf(bug.status);

	return (
		<Table
			rows={[...bugs].sort((a, b) => rank(a) - rank(b) || a.id - b.id)}
			id={(bug) => bug.id}
			columns={[
				{ title: "Bug", kind: "main", cell: (bug) => <BugLink id={bug.id} title={bug.title} /> },
				{ title: "Status", cell: (bug) => <Pill tone={STATUS_TONES[bug.status]}>{bug.status}</Pill> },
				{ title: "Reproducer", kind: "extra", cell: (bug) => <ReproducerMark kind={bug.reproducer} /> },
				{ title: "Crashes", kind: "number", cell: (bug) => count(bug.crashes) },
				{ title: "Found after", kind: "number extra", cell: (bug) => duration(bug.found_seconds) },
			]}
		/>
	);
}

function Bugs({ run }: { run: Run }): JSX.Element {
	const retested = (
		[
			["fix fails", "bad", run.failed_fixes],
			["fixed", "good", run.fixed_bugs],
			["gone quiet", "info", run.quiet_bugs],
		] as const
	).flatMap(([label, tone, bugs]) => bugs.map((bug) => ({ ...bug, label, tone })));

	return (
		<Card title="Bugs">
			{run.bugs.length ? (
				<FiredBugs bugs={run.bugs} />
			) : (
				<Empty>No kernel {hasEnded(run) ? "crashed in this run" : "has crashed so far"}.</Empty>
			)}
			{retested.length > 0 && (
				<Table
					rows={retested}
					id={(_, index) => index}
					columns={[
						{
							title: "Retested bug",
							kind: "main",
							cell: (bug) => <BugLink id={bug.id} title={bug.title} />,
						},
						{ title: "Kernel", kind: "extra", cell: (bug) => bug.kernel },
						{ title: "Result", kind: "number", cell: (bug) => <Pill tone={bug.tone}>{bug.label}</Pill> },
					]}
				/>
			)}
			{run.backoffs.length > 0 && (
				<Table
					rows={run.backoffs}
					id={(_, index) => index}
					columns={[
						{
							title: "Backed off, because of a known crash",
							kind: "main",
							cell: (hold) => (
								<>
									<code>{hold.calls.join(" + ")}</code>
									<p class="muted">{hold.title}</p>
								</>
							),
						},
						{ title: "Programs held back", kind: "number", cell: (hold) => count(hold.held) },
					]}
				/>
			)}
		</Card>
	);
}

function Kernels({ run }: { run: Run }): JSX.Element {
	return (
		<Card title="Kernels">
			<Table
				rows={run.kernels}
				id={(kernel) => kernel.name}
				columns={[
					{
						title: "Kernel",
						kind: "main",
						cell: (kernel) => (
							<>
								<span class="marks">
									<b>{kernel.name}</b>
									<BuildLink id={kernel.build?.id} />
									{kernel.fell_back && <Pill tone="warn">fell back to an old build</Pill>}
								</span>
								{kernel.failure && (
									<Note tone="bad">
										{sentence(kernel.failure.error)} <BuildLink id={kernel.failure.build?.id} />
									</Note>
								)}
								{kernel.error && !kernel.failure && <Note tone="bad">{sentence(kernel.error)}</Note>}
								{kernel.feedback && kernel.feedback !== "kcov" && (
									<p class="muted">
										Its coverage counts{" "}
										{kernel.feedback === "ftrace"
											? "the functions that ftrace sees"
											: "the results of calls"}
										.
									</p>
								)}
								{kernel.focus && (
									<p class="muted">
										It has reached {count(kernel.focus.reached)} of the {count(kernel.focus.blocks)}{" "}
										blocks of its focus.
									</p>
								)}
							</>
						),
					},
					{ title: "Boot test", kind: "extra", cell: (kernel) => kernel.boot_test ?? "–" },
					{
						title: "Corpus",
						kind: "number extra",
						cell: (kernel) => (
							<a href={href(["corpus"], { kernel: kernel.name })}>{count(kernel.corpus)}</a>
						),
					},
					{
						title: "Coverage",
						kind: "number",
						cell: (kernel) => (
							<>
								<Change
									by={
										kernel.previous_coverage && kernel.programs
											? kernel.coverage - kernel.previous_coverage
											: null
									}
								/>{" "}
								<a href={href(["coverage"], { kernel: kernel.name })}>{count(kernel.coverage)}</a>
							</>
						),
					},
				]}
			/>
		</Card>
	);
}

function Boards({ run }: { run: Run }): JSX.Element {
	return (
		<Card title="Boards">
			<Timesheet sheet={addSheets(run.boards.map((board) => board.time))} />
			<Table
				rows={run.boards}
				id={(board) => board.name}
				columns={[
					{
						title: "Board",
						kind: "main",
						cell: (board) => (
							<>
								<BoardLink name={board.name} />
								{board.quarantined && <p class="down">Quarantined: {board.cause}</p>}
							</>
						),
					},
					{
						title: "Time fuzzing",
						cell: (board) => <Share part={board.fuzzing_seconds} whole={totalOf(board.time)} />,
					},
					{ title: "Programs", kind: "number extra", cell: (board) => count(board.programs) },
					{ title: "Boots", kind: "number extra", cell: (board) => count(board.boots) },
					{ title: "Crashes", kind: "number", cell: (board) => count(board.crashes) },
				]}
			/>
		</Card>
	);
}

export function useRun(id: number | string | undefined): ReturnType<typeof useResource<Run>> {
	const isOver = useRef(false);
	const run = useResource<Run>(id ? `campaigns/${encodeURIComponent(id)}` : null, isOver.current ? 60_000 : 5000);

	isOver.current = run.data ? hasEnded(run.data) : false;
	return run;
}

export function CampaignPage({ id }: { id: number }): JSX.Element {
	const resource = useRun(id);
	const run = resource.data;

	if (!run) return <Missing title={`Run ${id}`} from={resource} />;
	return (
		<>
			<Heading
				title={`${run.name}, run ${id}`}
				above={<a href="#/campaigns">Campaigns</a>}
				marks={
					<>
						<RunState run={run} />
						<span>
							started <When date={run.started} exact />
						</span>
						{run.tree && <span>on the working tree {run.tree}</span>}
					</>
				}
			>
				{run.previous && (
					<a class="button" href={href(["campaigns", "compare"], { a: run.previous.id, b: id })}>
						Compare with run {run.previous.id}
					</a>
				)}
				{hasEnded(run) ? (
					<SaveButton
						file={`run${id}.xml`}
						label="Download JUnit"
						path={`campaigns/${id}/export?format=junit`}
					/>
				) : (
					<StopButton run={run} />
				)}
			</Heading>
			{run.error && <Note tone={run.state === "failed" ? "bad" : "warn"}>{sentence(run.error)}</Note>}
			{run.waiting_for && <Note tone="info">It waits for {run.waiting_for}.</Note>}
			<Card title="Summary">
				<RunFigures run={run} />
				{run.programs > 0 && <Plots curves={[{ name: run.name, timeline: run.timeline }]} />}
			</Card>
			<Bugs run={run} />
			<Kernels run={run} />
			<Boards run={run} />
		</>
	);
}
