// A kernel's corpus: how each call fares, and the programs.
import type { JSX } from "preact";
import { type Api, withQuery } from "../api";
import { count, plural } from "../format";
import { Card, Empty, Heading, Loaded, Pill, Share, When } from "../parts/layout";
import { asOptions, Choice, Pager, Search, Table } from "../parts/table";
import { CopyButton, Text } from "../parts/text";
import { useResource } from "../resource";
import { href, route, setQuery } from "../router";
import { NoKernel } from "./coverage";

/** Fewer runs are shown as a count, since a percentage would mislead. */
const LEAST_SAMPLE = 5;
const CALLS_PAGE = 50;
const PROGRAMS_PAGE = 20;
const EVERY_MS = 30_000;

function Standing({ call }: { call: Api["Calls"]["calls"][number] }): JSX.Element | null {
	if (call.why_off)
		return (
			<p class="muted">
				<Pill>disabled</Pill> {call.why_off}
			</p>
		);
	if (!call.backoff) return null;
	return (
		<p class="muted">
			<Pill tone="warn">backed off</Pill> because of{" "}
			<a href={href(["bugs"], { state: "all", search: call.backoff })}>{call.backoff}</a>
		</p>
	);
}

function Calls({ kernel, boards }: { kernel: string; boards: string[] }): JSX.Element {
	const { sort = "-coverage", search, show, board, offset } = route.value.query;
	const calls = useResource<Api["Calls"]>(
		withQuery("corpus/calls", { kernel, sort, search, show, board, offset, limit: CALLS_PAGE }),
		EVERY_MS,
	);

	return (
		<>
			<div class="filters">
				<Search label="Search calls" />
				<Choice
					label="Which calls"
					name="show"
					options={[
						["all", "All calls"],
						["on", "Enabled"],
						["off", "Disabled"],
						["backed-off", "Backed off"],
					]}
				/>
				<Choice label="Board" name="board" options={asOptions(boards, "The board that probed last")} />
			</div>
			<Loaded from={calls}>
				{(list) => (
					<Card
						title={plural(list.page.total, "call")}
						tools={list.board && <span class="muted">as {list.board} can run them</span>}
					>
						{!list.page.total ? (
							<Empty>
								{show === "off" && !list.board ? (
									"No board has finished trying this kernel's calls. A campaign does that first."
								) : search || (show && show !== "all") ? (
									<>
										No call matches. <a href={href(["corpus"], { kernel })}>Show all calls.</a>
									</>
								) : (
									<>
										No board has run this kernel yet. <a href="#/campaigns">Start a campaign.</a>
									</>
								)}
							</Empty>
						) : (
							<>
								<p class="muted">
									Coverage is the PCs of the programs in which the call found something new. Success
									is from a sample of the runs.
								</p>
								<Table
									rows={list.calls}
									id={(call) => call.name}
									order={sort}
									columns={[
										{
											title: "Call",
											sort: "name",
											kind: "main",
											cell: (call) => (
												<>
													<code>{call.name}</code>
													<Standing call={call} />
												</>
											),
										},
										{
											title: "Coverage",
											sort: "-coverage",
											kind: "number",
											cell: (call) => count(call.coverage),
										},
										{
											title: "Programs",
											sort: "-programs",
											kind: "number extra",
											cell: (call) =>
												call.programs ? (
													<a href={href(["corpus", "programs"], { kernel, call: call.name })}>
														{count(call.programs)}
													</a>
												) : (
													0
												),
										},
										{
											title: "Sampled runs",
											sort: "-runs",
											kind: "number extra",
											cell: (call) => count(call.runs),
										},
										{
											title: "Success",
											sort: "success",
											cell: (call) =>
												call.runs >= LEAST_SAMPLE ? (
													<Share part={call.successes} whole={call.runs} />
												) : (
													<span class="muted">
														{call.runs ? `${call.successes} of ${call.runs}` : "no sample"}
													</span>
												),
										},
									]}
								/>
							</>
						)}
						<Pager page={list.page} size={CALLS_PAGE} />
					</Card>
				)}
			</Loaded>
		</>
	);
}

function Programs({ kernel }: { kernel: string }): JSX.Element {
	const { search, call, offset } = route.value.query;
	const programs = useResource<Api["StoredPrograms"]>(
		withQuery("corpus/programs", { kernel, search, call, offset, limit: PROGRAMS_PAGE }),
		EVERY_MS,
	);

	return (
		<>
			<div class="filters">
				<Search label="Search programs" />
				{call && (
					<button type="button" onClick={() => setQuery({ call: null })}>
						With {call} ✕
					</button>
				)}
			</div>
			<Loaded from={programs}>
				{(list) => (
					<Card title={plural(list.page.total, "program")} tools={<span class="muted">oldest first</span>}>
						{!list.page.total && (
							<Empty>
								{search || call ? (
									<>
										No program matches.{" "}
										<a href={href(["corpus", "programs"], { kernel })}>Show all programs.</a>
									</>
								) : (
									<>
										The corpus is empty. <a href="#/campaigns">Start a campaign</a>, or run{" "}
										<code>labfuzz corpus import</code>.
									</>
								)}
							</Empty>
						)}
						{list.programs.map((entry) => (
							<div key={entry.id} class="entry">
								<div class="card-top">
									<p>
										<b>{plural(entry.coverage, "PC")}</b>{" "}
										<span class="muted">
											· runs in {(entry.run_us / 1000).toFixed(1)} ms · added{" "}
											<When date={entry.added} />
										</span>
									</p>
									<CopyButton text={entry.program} what={`program ${entry.id}`} />
								</div>
								<Text text={entry.program} short />
							</div>
						))}
						<Pager page={list.page} size={PROGRAMS_PAGE} />
					</Card>
				)}
			</Loaded>
		</>
	);
}

export function CorpusPage({ lab, showsPrograms }: { lab: Api["Overview"]; showsPrograms: boolean }): JSX.Element {
	const { kernel = lab.kernels[0] } = route.value.query;

	if (!kernel) return <NoKernel title="Corpus" />;
	return (
		<>
			<Heading title="Corpus">
				<Choice label="Kernel" name="kernel" clears="board" options={asOptions(lab.kernels)} />
			</Heading>
			<nav class="tabs" aria-label="Views of the corpus">
				<a href={href(["corpus"], { kernel })} aria-current={showsPrograms ? undefined : "page"}>
					Calls
				</a>
				<a href={href(["corpus", "programs"], { kernel })} aria-current={showsPrograms ? "page" : undefined}>
					Programs
				</a>
			</nav>
			{showsPrograms ? (
				<Programs kernel={kernel} />
			) : (
				<Calls kernel={kernel} boards={lab.boards.map((board) => board.name)} />
			)}
		</>
	);
}
