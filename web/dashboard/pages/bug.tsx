// One bug: its report, its reproducers, where it fires and its history.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Api } from "../api";
import { count, dateTime, plural, sentence, shortHash } from "../format";
import { Card, Empty, Facts, Heading, Loaded, Missing, Note, When } from "../parts/layout";
import { BoardLink, BugLink, BugState, BuildLink, RunLink } from "../parts/names";
import { Choice, Table } from "../parts/table";
import { CopyButton, SaveButton, Text } from "../parts/text";
import { useResource } from "../resource";
import { href, route } from "../router";
import { BugActions } from "./bug_actions";
import { Inquiries, Outcome } from "./bug_inquiries";

const LISTED = 10;

type Bug = Api["BugWithSamples"];

function ConsoleLog({ bug, crash }: { bug: number; crash: number }): JSX.Element {
	const [isOpen, setOpen] = useState(false);
	const log = useResource<string>(isOpen ? `bugs/${bug}/log?crash=${crash}` : null, Number.POSITIVE_INFINITY);

	return (
		<details onToggle={(event) => setOpen(event.currentTarget.open)}>
			<summary>The console before the crash</summary>
			{isOpen && <Loaded from={log}>{(text) => <Text text={text} />}</Loaded>}
		</details>
	);
}

/** The report that the page opened with stays while it is read, even if newer crashes take its place in the store. */
function Report({ bug }: { bug: Bug }): JSX.Element {
	const [first] = useState(() => bug.samples.find((each) => !each.corrupted) ?? bug.samples[0]);
	const samples = first ? [first, ...bug.samples.filter((each) => each.number !== first.number)] : [];
	const sample = samples.find((each) => `${each.number}` === route.value.query.crash) ?? first;

	if (!sample)
		return (
			<Card title="Report">
				<Empty>No report is kept.</Empty>
			</Card>
		);
	return (
		<Card
			title="Report"
			tools={
				<>
					{samples.length > 1 && (
						<Choice
							label="Crash"
							name="crash"
							options={samples.map((each) => [
								`${each.number}`,
								`Crash ${each.number}, ${dateTime(each.date)}`,
							])}
						/>
					)}
					<CopyButton text={sample.report} what="the report" />
					<SaveButton
						file={`bug${bug.id}.tar.gz`}
						label="Download all files"
						path={`bugs/${bug.id}/bundle`}
					/>
				</>
			}
		>
			<p class="muted">
				From <BoardLink name={sample.board} /> with kernel {sample.kernel}
				{sample.commit && (
					<>
						{" "}
						at <code>{shortHash(sample.commit)}</code>
					</>
				)}
				, <When date={sample.date} exact />
				{sample.campaign > 0 && (
					<>
						, in <RunLink id={sample.campaign} />
					</>
				)}
			</p>
			{sample.corrupted && <Note tone="warn">This report is cut short or garbled.</Note>}
			{sample.unsymbolized && <Note tone="warn">It has no source lines: {sample.unsymbolized}</Note>}
			<Text text={sample.report || "The kernel printed no report."} />
			{sample.program && (
				<details>
					<summary>The program that was running</summary>
					<Text text={sample.program} />
				</details>
			)}
			<ConsoleLog key={sample.number} bug={bug.id} crash={sample.number} />
		</Card>
	);
}

function Listing(props: { title: string; file: string; text: string }): JSX.Element {
	return (
		<div class="entry">
			<div class="card-top">
				<h3>{props.title}</h3>
				<div class="buttons">
					<CopyButton text={props.text} what={props.file} />
					<SaveButton file={props.file} text={props.text} />
				</div>
			</div>
			<Text text={props.text} short />
		</div>
	);
}

function Reproducers({ bug }: { bug: Bug }): JSX.Element {
	const { repro } = bug;
	const found = repro?.reproducer;

	return (
		<Card title="Reproducer">
			{repro?.state === "running" && (
				<Note tone="info">
					{repro.board ?? "A board"} is searching{repro.stage ? `: ${repro.stage}` : ""}.
				</Note>
			)}
			{repro?.state === "queued" && (
				<Note tone="info">
					A search waits for a board like {repro.model}. {repro.note && sentence(repro.note)}
				</Note>
			)}
			{!found && (!repro || repro.state === "done") && (
				<Empty>There is none. {repro?.note && sentence(repro.note)} Choose Reproduce to search for one.</Empty>
			)}
			{found && (
				<p class="muted">
					It gave the bug in {found.hits} of {plural(found.tries, "try", "tries")} on {found.board}, in the{" "}
					{found.sandbox} sandbox. Run it only on a machine that may crash.
				</p>
			)}
			{found?.harness && (
				<p>
					It is an input of the harness {found.harness}. <code>labfuzz prog run --bug {bug.id}</code> replays
					it, and <code>labfuzz bug show {bug.id} --input</code> writes its bytes.
				</p>
			)}
			{found?.c && <Listing title="C file" file="repro.c" text={found.c} />}
			{found && <Listing title="Program" file="repro.syz" text={found.program} />}
		</Card>
	);
}

function Details({ bug }: { bug: Bug }): JSX.Element {
	const sample = bug.samples.find((each) => each.guilty_file) ?? bug.samples[0];

	return (
		<Card title="Details">
			<Facts
				facts={[
					["First seen", <When key="first" date={bug.first_seen} exact />],
					["Last seen", <When key="last" date={bug.last_seen} exact />],
					["Kind", bug.kind],
					[
						"File",
						sample?.guilty_file && (
							<a href={href(["coverage"], { kernel: sample.kernel, path: sample.guilty_file })}>
								{sample.guilty_file}
							</a>
						),
					],
					["System call", sample?.syscall],
					[
						"Fix",
						bug.fix && (
							<>
								<code>{shortHash(bug.fix.commit)}</code> {bug.fix.title}
							</>
						),
					],
					[
						"Duplicates",
						bug.duplicates.length > 0 && (
							<span class="marks">
								{bug.duplicates.map((id) => (
									<BugLink key={id} id={id} />
								))}
							</span>
						),
					],
					["Also titled", bug.alt_titles?.join("\n")],
					["Maintainers", [...(sample?.maintainers ?? []), ...(sample?.lists ?? [])].join("\n")],
				]}
			/>
		</Card>
	);
}

function Sites({ bug }: { bug: Bug }): JSX.Element {
	const [showsAll, setShowsAll] = useState(false);
	const most = showsAll ? undefined : LISTED;
	const tried = [
		...bug.retests.map((test) => ({ where: `${test.kernel}, build ${test.build}`, result: test.result })),
		...(bug.repro?.replays ?? []).map((replay) => ({
			where: `${replay.model}${replay.kernel ? `, ${replay.kernel}` : ""}`,
			result: replay.result,
		})),
	];

	return (
		<Card title="Where it fires">
			<Table
				rows={bug.boards.slice(0, most)}
				id={(row) => row.board}
				columns={[
					{ title: "Board", kind: "main", cell: (row) => <BoardLink name={row.board} /> },
					{ title: "Crashes", kind: "number", cell: (row) => count(row.crashes) },
					{ title: "Last", kind: "number", cell: (row) => <When date={row.last_seen} /> },
				]}
			/>
			<Table
				rows={bug.builds.slice(0, most)}
				id={(row) => row.kernel + row.identity}
				columns={[
					{
						title: "Build",
						kind: "main",
						cell: (row) => (
							<>
								{row.kernel} <BuildLink id={row.build} />{" "}
								{row.commit && <code>{shortHash(row.commit)}</code>}
							</>
						),
					},
					{ title: "Crashes", kind: "number", cell: (row) => count(row.crashes) },
					{ title: "Last", kind: "number", cell: (row) => <When date={row.last_seen} /> },
				]}
			/>
			{tried.length > 0 && (
				<Table
					rows={tried.slice(0, most)}
					id={(row) => row.where}
					columns={[
						{ title: "Reproducer tried on", kind: "main", cell: (row) => row.where },
						{ title: "Result", kind: "number", cell: (row) => <Outcome word={row.result} /> },
					]}
				/>
			)}
			{Math.max(bug.boards.length, bug.builds.length, tried.length) > LISTED && (
				<div class="pager">
					<button type="button" onClick={() => setShowsAll(!showsAll)}>
						{showsAll
							? "Show fewer"
							: `Show all ${plural(bug.boards.length, "board")} and ${plural(bug.builds.length, "build")}`}
					</button>
				</div>
			)}
		</Card>
	);
}

function History({ bug }: { bug: Bug }): JSX.Element {
	return (
		<Card title="History">
			<ol class="history">
				{[...bug.history].reverse().map((line) => (
					<li key={line.id}>
						<p>{line.text}</p>
						<p class="muted">
							<When date={line.date} />
							{line.author && `, by ${line.author}`}
							{line.campaign ? (
								<>
									, in <RunLink id={line.campaign} />
								</>
							) : null}
						</p>
					</li>
				))}
			</ol>
		</Card>
	);
}

export function BugPage({ id, lab }: { id: number; lab: Api["Overview"] }): JSX.Element {
	const resource = useResource<Bug>(`bugs/${id}?logs=false`);
	const bug = resource.data;

	if (!bug) return <Missing title={`Bug ${id}`} from={resource} />;
	return (
		<>
			<Heading
				title={bug.title}
				above={
					<>
						<a href="#/bugs">Bugs</a> / {id}
					</>
				}
				marks={
					<>
						<BugState bug={bug} />
						{bug.duplicate_of && (
							<span>
								of <BugLink id={bug.duplicate_of} />
							</span>
						)}
						<span>
							{plural(bug.crashes, "crash", "crashes")}, last seen <When date={bug.last_seen} />
						</span>
						{bug.only_in_trees && <span>only in working trees</span>}
					</>
				}
			>
				<BugActions bug={bug} lab={lab} />
			</Heading>
			<div class="columns wide-first">
				<div class="column">
					<Report bug={bug} />
					<Reproducers bug={bug} />
					<Inquiries bug={bug} />
				</div>
				<div class="column">
					<Details bug={bug} />
					<Sites bug={bug} />
					<History bug={bug} />
				</div>
			</div>
		</>
	);
}
