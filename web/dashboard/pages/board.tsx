// One board: its state, its console, its time and its history.
import type { JSX } from "preact";
import { type Api, get, post, sleep, withQuery } from "../api";
import { count, duration, sentence } from "../format";
import { session } from "../live";
import type { Form } from "../parts/dialog";
import { Card, Empty, Facts, Heading, Loaded, Missing, Note, Pill, type Tone, When } from "../parts/layout";
import { BoardState, BugLink, needsHands, RunLink } from "../parts/names";
import { ActionButton } from "../parts/session";
import { Choice, Pager, Table } from "../parts/table";
import { BoardTerminal } from "../parts/terminal";
import { SaveButton } from "../parts/text";
import { Timesheet, totalOf } from "../parts/timesheet";
import { useResource } from "../resource";
import { href, route } from "../router";

const PAGE = 25;
const EVENT_TONES: Record<string, Tone> = { crash: "bad", fault: "warn", boot: "good", hold: "info" };

type Brief = Api["BoardInBrief"];

function holdForm(board: Brief): Form {
	return {
		title: `Hold ${board.name}`,
		about: <p>Campaigns leave a held board alone, and you may type at its console.</p>,
		fields: [
			{ name: "reason", label: "Reason", required: true },
			{
				name: "seconds",
				label: "For",
				options: [1, 4, 24, 7 * 24].map((hours) => [`${hours * 3600}`, duration(hours * 3600)]),
			},
		],
		button: "Hold",
		submit: (answers) =>
			post(`boards/${board.name}/hold`, {
				reason: answers.text("reason"),
				duration_seconds: Number(answers.text("seconds")),
			}).then(() => `${board.name} is held.`),
	};
}

function releaseButton(board: Brief, hold: NonNullable<Brief["hold"]>): JSX.Element {
	const release = (): Promise<string> =>
		post(`boards/${board.name}/release`).then(() => `${board.name} is released.`);
	const form: Form = {
		title: `Release ${board.name}?`,
		about: (
			<p>
				{hold.holder} holds it: {hold.reason}. A campaign may reboot it at once.
			</p>
		),
		button: "Release",
		submit: release,
	};

	return hold.holder === session.value.name ? (
		<ActionButton primary act={release}>
			Release
		</ActionButton>
	) : (
		<ActionButton form={form}>Release…</ActionButton>
	);
}

async function cycle(name: string, interrupt: boolean): Promise<void> {
	let operation = await post<Api["Operation"]>(`boards/${name}/power`, { action: "cycle", interrupt });

	while (operation.state === "running") {
		await sleep(300);
		operation = await get(`operations/${operation.id}`);
	}
	if (operation.state !== "done") throw new Error(operation.error ?? "it was stopped");
}

function cycleForm(board: Brief): Form {
	const isInUse = !board.hold && Boolean(board.campaign ?? board.loan ?? board.reproducing);

	return {
		title: `Power-cycle ${board.name}?`,
		about: (
			<p>
				{isInUse
					? "It is in use, so it is held for the moment, switched off and on, and then given back."
					: `It is switched off and on again.${board.hold ? ` ${board.hold.holder} holds it.` : ""}`}
			</p>
		),
		button: "Power-cycle",
		submit: () => cycle(board.name, isInUse).then(() => `${board.name} has been switched off and on.`),
	};
}

function Cause({ board }: { board: Brief }): JSX.Element {
	return (
		<>
			{board.hold && (
				<Note tone="info">
					<b>Held by {board.hold.holder}:</b> {board.hold.reason}. The hold ends{" "}
					<When date={board.hold.until} />.
				</Note>
			)}
			{board.loan && <Note tone="info">Lent for the {board.loan}.</Note>}
			{board.cause && (
				<Note tone={needsHands(board) ? "bad" : "warn"}>
					<b>Cause:</b> {board.cause}
					{needsHands(board) && (
						<>
							<br />
							Hold it, and run <code>labfuzz board test {board.name}</code> to find the part that fails.
						</>
					)}
				</Note>
			)}
		</>
	);
}

/** Of its present run, or else of the last run that had it. */
function Work({ board, lab }: { board: Brief; lab: Api["Overview"] }): JSX.Element {
	const last = Math.max(0, ...lab.plans.map((plan) => (plan.boards.includes(board.name) && plan.last_run?.id) || 0));
	const present = useResource<Api["Board"]>(board.campaign ? `boards/${board.name}` : null, 3000).data;
	const past = useResource<Api["Campaign"]>(
		!board.campaign && last ? `campaigns/${last}` : null,
		Number.POSITIVE_INFINITY,
	).data;
	const figures = present ?? past?.boards.find((other) => other.name === board.name);

	if (!figures || !totalOf(figures.time))
		return (
			<Card title="Where its time went">
				<Empty>
					No run has used this board yet. <a href="#/campaigns">Start a campaign.</a>
				</Empty>
			</Card>
		);
	return (
		<Card title="Where its time went" tools={<RunLink id={board.campaign ?? last} />}>
			<Timesheet sheet={figures.time} />
			<Facts
				facts={[
					["Programs run", count(figures.programs)],
					["Each second", present && count(board.programs_per_second)],
					["Boots", count(figures.boots)],
					[
						"Crashes",
						<a key="crashes" href={href(["bugs"], { board: board.name })}>
							{count(figures.crashes)}
						</a>,
					],
					["Ignored crashes", figures.ignored_crashes || null],
					[
						"Calls",
						figures.kernel && (
							<a href={href(["corpus"], { kernel: figures.kernel, board: board.name, show: "off" })}>
								Those that it cannot run
							</a>
						),
					],
					["Feedback", figures.feedback],
					[
						"Resets",
						(figures.resets ?? [])
							.map(
								(reset) =>
									`${reset.kind}: ${count(reset.count)}${reset.mean_ms === null ? "" : `, ${count(reset.mean_ms)} ms each`}${reset.failures ? `, ${count(reset.failures)} failed` : ""}`,
							)
							.join("\n"),
					],
					["Its sandbox lacks", figures.missing_fences.join("\n")],
				]}
			/>
		</Card>
	);
}

function Timeline({ name }: { name: string }): JSX.Element {
	const { event, offset } = route.value.query;
	const events = useResource<Api["BoardEvents"]>(
		withQuery(`boards/${name}/events`, { event, offset, limit: PAGE }),
		3000,
	);

	return (
		<Card
			title="Timeline"
			tools={
				<Choice
					label="Kind of event"
					name="event"
					options={[
						["", "All events"],
						["crash", "Crashes"],
						["boot", "Boots"],
						["power", "Power"],
						["fault", "Faults"],
						["hold", "Holds"],
					]}
				/>
			}
		>
			<Loaded from={events}>
				{(list) =>
					!list.page.total ? (
						<Empty>Nothing yet. Boots, crashes and power events appear here as they happen.</Empty>
					) : (
						<>
							<Table
								rows={list.events}
								id={(row) => row.id}
								columns={[
									{ title: "When", cell: (row) => <When date={row.date} exact /> },
									{
										title: "Event",
										cell: (row) => <Pill tone={EVENT_TONES[row.event]}>{row.event}</Pill>,
									},
									{
										title: "What happened",
										kind: "main",
										cell: (row) => (row.bug ? <BugLink id={row.bug} title={row.text} /> : row.text),
									},
								]}
							/>
							<Pager page={list.page} size={PAGE} />
						</>
					)
				}
			</Loaded>
		</Card>
	);
}

function Unknown({ name }: { name: string }): JSX.Element {
	return <Missing title={name} from={useResource(`boards/${encodeURIComponent(name)}`)} />;
}

export function BoardPage({ name, lab }: { name: string; lab: Api["Overview"] }): JSX.Element {
	const board = lab.boards.find((other) => other.name === name);
	if (!board) return <Unknown name={name} />;
	const mayType = Boolean(board.hold) && session.value.role === "operator";
	const how = mayType
		? "Click the console to type. Shift+Tab leaves it."
		: `Read only: ${board.hold ? "sign in as an operator" : "hold the board"} to type.`;

	return (
		<>
			<Heading
				title={name}
				above={<a href="#/">Boards</a>}
				marks={
					<>
						<BoardState board={board} />
						<span>{board.arch}</span>
						{board.kernel && <span>kernel {board.kernel}</span>}
						{board.reproducing && <BugLink id={board.reproducing} />}
						{board.operation && <span>{sentence(`busy with a ${board.operation.kind} operation`)}</span>}
					</>
				}
			>
				<ActionButton form={cycleForm(board)}>Power-cycle…</ActionButton>
				{board.hold ? (
					releaseButton(board, board.hold)
				) : (
					<ActionButton primary form={holdForm(board)}>
						Hold…
					</ActionButton>
				)}
			</Heading>
			<Cause board={board} />
			<Card
				title="Serial console"
				tools={
					<>
						<span class="muted">{how}</span>
						{mayType && (
							<ActionButton
								act={() =>
									post(`boards/${name}/console/input`, { break: true }).then(
										() => "BREAK sent. The next key is a SysRq.",
									)
								}
							>
								Send BREAK
							</ActionButton>
						)}
						<SaveButton
							file={`${name}-console.log`}
							label="Download log"
							path={`boards/${name}/console/log`}
						/>
					</>
				}
			>
				<BoardTerminal board={name} mayType={mayType} />
			</Card>
			<div class="columns wide-first">
				<Timeline name={name} />
				<Work board={board} lab={lab} />
			</div>
		</>
	);
}
