// What needs attention, then the boards, then the campaigns.
import type { ComponentChildren, JSX } from "preact";
import type { Api } from "../api";
import { count, plural, sentence } from "../format";
import { Card, Empty, Heading, Pill, When } from "../parts/layout";
import {
	BoardLink,
	BoardState,
	BugLink,
	BugState,
	boardMark,
	needsHands,
	ReproducerMark,
	RunFinds,
	RunLink,
	RunState,
} from "../parts/names";
import { Plots } from "../parts/plots";
import { RunFigures, StartButton, StopButton } from "../parts/runs";
import { useResource } from "../resource";
import { href } from "../router";

const LISTED_BOARDS = 8;

type Lab = Api["Overview"];

function Item(props: { mark: ComponentChildren; name: ComponentChildren; children?: ComponentChildren }): JSX.Element {
	return (
		<li>
			<span>{props.mark}</span>
			<div>
				<b>{props.name}</b>
				<p class="muted">{props.children}</p>
			</div>
		</li>
	);
}

function More(props: { list: Api["Bugs"]; what: string; to: string }): JSX.Element | null {
	return props.list.page.next === null ? null : (
		<li class="more">
			<a href={props.to}>
				All {count(props.list.page.total)} {props.what}
			</a>
		</li>
	);
}

function failedRuns(lab: Lab): Api["RunInBrief"][] {
	return lab.plans.flatMap(({ name, last_run: run }) =>
		run?.state === "failed" && !lab.campaigns.some((live) => live.name === name && !live.tree) ? [run] : [],
	);
}

function RunItem({ run }: { run: Api["RunInBrief"] }): JSX.Element {
	return (
		<Item mark={<Pill tone="bad">run failed</Pill>} name={<RunLink id={run.id} name={run.name} />}>
			{run.error}
		</Item>
	);
}

function KernelTrouble({ lab }: { lab: Lab }): JSX.Element {
	const returned = lab.regressions.bugs;
	const fresh = lab.new_bugs.bugs.filter((bug) => !returned.some((other) => other.id === bug.id));
	const runs = failedRuns(lab).filter((run) => run.fault === "kernel");
	const blamed = lab.boards
		.filter((board) => board.kernel_at_fault)
		.filter((board, index, all) => all.findIndex((other) => other.kernel === board.kernel) === index);
	const totals = [plural(lab.new_bugs.page.total, "new bug"), plural(lab.regressions.page.total, "regression")];

	return (
		<Card title="What broke" tools={<span class="muted">{totals.join(", ")}</span>}>
			{returned.length + fresh.length + runs.length + blamed.length === 0 && (
				<Empty>
					No new bug in three days, and no regression.{" "}
					{lab.bugs > 0 && <a href="#/bugs">See the older bugs.</a>}
				</Empty>
			)}
			<ul class="items">
				{runs.map((run) => (
					<RunItem key={`run ${run.id}`} run={run} />
				))}
				{blamed.map((board) => (
					<Item
						key={board.name}
						mark={<Pill tone="bad">no boot</Pill>}
						name={
							<>
								{board.kernel} on <BoardLink name={board.name} />
							</>
						}
					>
						{board.cause}
					</Item>
				))}
				{[...returned, ...fresh].map((bug) => (
					<Item
						key={bug.id}
						mark={returned.includes(bug) ? <BugState bug={bug} /> : <Pill tone="warn">new</Pill>}
						name={<BugLink id={bug.id} title={bug.title} />}
					>
						{plural(bug.crashes, "crash", "crashes")}, last seen <When date={bug.last_seen} /> · reproducer:{" "}
						<ReproducerMark kind={bug.reproducer} search={bug.repro_state} />
					</Item>
				))}
				<More
					list={lab.regressions}
					what="regressions"
					to={href(["bugs"], { state: "regression,fix-fails" })}
				/>
				<More
					list={lab.new_bugs}
					what="new bugs"
					to={href(["bugs"], { found_since: lab.new_since, sort: "-first_seen" })}
				/>
			</ul>
		</Card>
	);
}

function LabTrouble({ lab }: { lab: Lab }): JSX.Element {
	const boards = lab.boards.filter(needsHands);
	const runs = failedRuns(lab).filter((run) => run.fault !== "kernel");
	const refused = lab.reload && !lab.reload.applied ? lab.reload : null;

	return (
		<Card
			title="What needs hands"
			tools={
				<span class="muted">
					{boards.length} of {plural(lab.boards.length, "board")}
				</span>
			}
		>
			{!boards.length && !runs.length && !refused && !lab.paused && !lab.undelivered.length && (
				<Empty>Nothing: no board is failing or in quarantine.</Empty>
			)}
			<ul class="items">
				{lab.paused && (
					<Item mark={<Pill tone="bad">{lab.paused.reason}</Pill>} name="The lab is paused">
						{lab.paused.message}
					</Item>
				)}
				{refused && (
					<Item mark={<Pill tone="bad">lab.conf</Pill>} name="The last reload was refused">
						{refused.errors.join("\n")}
					</Item>
				)}
				{boards.slice(0, LISTED_BOARDS).map((board) => (
					<Item key={board.name} mark={<BoardState board={board} />} name={<BoardLink name={board.name} />}>
						{board.cause}
					</Item>
				))}
				{boards.length > LISTED_BOARDS && (
					<li class="more">{boards.length - LISTED_BOARDS} more are red below.</li>
				)}
				{runs.map((run) => (
					<RunItem key={`run ${run.id}`} run={run} />
				))}
				{lab.undelivered.map(({ endpoint, notices, error }) => (
					<Item
						key={endpoint}
						mark={<Pill tone="warn">not sent</Pill>}
						name={`${plural(notices, "message")} to ${endpoint}`}
					>
						{error}
					</Item>
				))}
				{lab.reload?.applied && lab.reload.warnings.length > 0 && (
					<Item mark={<Pill tone="warn">lab.conf</Pill>} name="The last reload had warnings">
						{lab.reload.warnings.join("\n")}
					</Item>
				)}
			</ul>
		</Card>
	);
}

function tileText(board: Api["BoardInBrief"]): string {
	if (board.hold) return `${board.hold.holder}: ${board.hold.reason}`;
	if (board.loan ?? board.cause) return board.loan ?? board.cause ?? "";
	if (board.reproducing) return `bug ${board.reproducing}`;
	if (board.state === "running")
		return `${count(board.programs_per_second)}/s · ${plural(board.crashes, "crash", "crashes")}`;
	return board.kernel ?? board.arch;
}

function Boards({ lab }: { lab: Lab }): JSX.Element {
	const fuzzing = lab.boards.filter((board) => boardMark(board)[0] === "fuzzing").length;

	return (
		<Card
			title="Boards"
			tools={
				<span class="muted">
					{fuzzing} of {lab.boards.length} fuzzing
				</span>
			}
		>
			{!lab.boards.length && (
				<Empty>
					There are no boards. Add a <code>[board]</code> section to <code>lab.conf</code>, and send the
					daemon SIGHUP.
				</Empty>
			)}
			<ul class={lab.boards.length > 24 ? "tiles crowded" : "tiles"}>
				{lab.boards.map((board) => (
					<li key={board.name}>
						<a href={href(["boards", board.name])} class={boardMark(board)[1]} title={tileText(board)}>
							<b>{board.name}</b>
							<BoardState board={board} />
							<span class="muted">{tileText(board)}</span>
						</a>
					</li>
				))}
			</ul>
		</Card>
	);
}

function LastRun({
	plan,
	run,
	isPlotted,
}: {
	plan: Api["Plan"];
	run: Api["RunInBrief"];
	isPlotted: boolean;
}): JSX.Element {
	const whole = useResource<Api["Campaign"]>(isPlotted ? `campaigns/${run.id}` : null, Number.POSITIVE_INFINITY).data;

	return (
		<Card
			title={
				<>
					<RunLink id={run.id} name={run.name} /> <RunState run={run} />
				</>
			}
			tools={
				<>
					<span class="muted">
						ended <When date={run.ended ?? run.updated} />
					</span>
					<RunFinds run={run} />
					<StartButton plan={plan} />
				</>
			}
		>
			<RunFigures run={run} />
			{whole && whole.programs > 0 && <Plots curves={[{ name: run.name, timeline: whole.timeline }]} />}
		</Card>
	);
}

export function OverviewPage({ lab }: { lab: Lab }): JSX.Element {
	const resting = lab.plans.filter((plan) => !lab.campaigns.some((run) => run.name === plan.name && !run.tree));

	return (
		<>
			<Heading title="Overview" />
			<div class="columns attention">
				<KernelTrouble lab={lab} />
				<div class="column">
					<LabTrouble lab={lab} />
					<Boards lab={lab} />
				</div>
			</div>
			{lab.campaigns.map((run) => (
				<Card
					key={run.id}
					title={
						<>
							<RunLink id={run.id} name={run.name} /> <RunState run={run} />
						</>
					}
					tools={<StopButton run={run} />}
				>
					{run.waiting_for ? (
						<Empty>{sentence(`waiting for ${run.waiting_for}`)}</Empty>
					) : (
						<RunFigures run={run} />
					)}
					{run.programs > 0 && <Plots curves={[{ name: run.name, timeline: run.timeline }]} />}
				</Card>
			))}
			{resting.map((plan) =>
				plan.last_run ? (
					<LastRun key={plan.last_run.id} plan={plan} run={plan.last_run} isPlotted={!lab.campaigns.length} />
				) : (
					<Card key={plan.name} title={plan.name} tools={<StartButton plan={plan} />}>
						<Empty>
							This campaign has never run. Start it here, or from cron with{" "}
							<code>labfuzz campaign run {plan.name}</code>.
						</Empty>
					</Card>
				),
			)}
			{!lab.plans.length && (
				<Card title="Campaigns">
					<Empty>
						There are no campaigns. Add a <code>[campaign]</code> section to <code>lab.conf</code>.
					</Empty>
				</Card>
			)}
		</>
	);
}
