// The kernel builds, and one build with its log.
import type { JSX } from "preact";
import { type Api, withQuery } from "../api";
import { duration, plural, sentence, shortHash } from "../format";
import { Card, Empty, Facts, Heading, Loaded, Missing, Note, Pill, When } from "../parts/layout";
import { BuildLink, RunLink } from "../parts/names";
import { asOptions, Choice, Pager, Table } from "../parts/table";
import { SaveButton, Text } from "../parts/text";
import { useResource } from "../resource";
import { route } from "../router";

const PAGE = 25;
const SHOWN_LOG_BYTES = 200_000;

function BuildState({ build }: { build: Api["Build"] }): JSX.Element {
	if (build.state === "failed") return <Pill tone="bad">{build.stage ?? "build"} failed</Pill>;
	if (build.boot === "failed") return <Pill tone="bad">does not boot</Pill>;
	if (build.state === "pruned") return <Pill>pruned</Pill>;
	return <Pill tone={build.boot ? "good" : "info"}>{build.boot ? "boots" : "not yet booted"}</Pill>;
}

function Source({ part }: { part?: Api["BuildPart"] }): JSX.Element {
	if (part?.commit)
		return (
			<>
				<code>{shortHash(part.commit)}</code> {part.title}
			</>
		);
	return <span class="muted">{part?.tree ?? part?.folder ?? part?.url ?? part?.git ?? "prebuilt files"}</span>;
}

export function BuildsPage({ lab }: { lab: Api["Overview"] }): JSX.Element {
	const { kernel, offset } = route.value.query;
	const builds = useResource<Api["Builds"]>(withQuery("builds", { kernel, offset, limit: PAGE }));

	return (
		<>
			<Heading title="Builds" />
			{lab.campaigns
				.filter((run) => run.phase === "building")
				.map((run) => (
					<Note key={run.id} tone="info">
						<RunLink id={run.id} name={run.name} /> is building now. A build appears here once it has ended.
					</Note>
				))}
			<Loaded from={builds}>
				{(list) => (
					<Card
						title={plural(list.page.total, "build")}
						tools={<Choice label="Kernel" name="kernel" options={asOptions(lab.kernels, "All kernels")} />}
					>
						{!list.page.total ? (
							<Empty>
								Nothing is built yet. <a href="#/campaigns">Start a campaign</a>, or run{" "}
								<code>labfuzz kernel build</code>.
							</Empty>
						) : (
							<Table
								rows={list.builds}
								id={(build) => build.id}
								columns={[
									{ title: "Build", cell: (build) => <BuildLink id={build.id} /> },
									{
										title: "Kernel and source",
										kind: "main",
										cell: (build) => (
											<>
												<b>{build.kernel}</b> {build.trial && <Pill>trial</Pill>}{" "}
												<Source part={build.parts[0]} />
											</>
										),
									},
									{ title: "State", cell: (build) => <BuildState build={build} /> },
									{
										title: "Made",
										kind: "number extra",
										cell: (build) => <When date={build.date} exact />,
									},
									{ title: "Took", kind: "number extra", cell: (build) => duration(build.seconds) },
								]}
							/>
						)}
						<Pager page={list.page} size={PAGE} />
					</Card>
				)}
			</Loaded>
		</>
	);
}

export function BuildPage({ id }: { id: number }): JSX.Element {
	const resource = useResource<Api["Build"]>(`builds/${id}`, 10_000);
	const build = resource.data;
	const log = useResource<string>(build?.log ? `builds/${id}/log?tail=${SHOWN_LOG_BYTES}` : null, 10_000);

	if (!build) return <Missing title={`Build ${id}`} from={resource} />;
	return (
		<>
			<Heading
				title={`${build.kernel}, build ${id}`}
				above={<a href="#/builds">Builds</a>}
				marks={
					<>
						<BuildState build={build} />
						<span>{build.arch}</span>
						{build.trial && <span>a trial</span>}
						<When date={build.date} exact />
					</>
				}
			/>
			{[build.error, build.boot_error].map(
				(error) =>
					error && (
						<Note key={error} tone="bad">
							{sentence(error)}
						</Note>
					),
			)}
			{build.log_tail && (
				<Card title="Where it failed">
					<Text text={build.log_tail} />
				</Card>
			)}
			<Card title="What went in">
				<Facts
					facts={[
						...build.parts.map((part): [string, JSX.Element] => [
							`${part.kind} ${part.component}`,
							<>
								<Source part={part} />
								{part.patches.length > 0 && `\nwith ${plural(part.patches.length, "patch", "patches")}`}
							</>,
						]),
						["Compiler", build.compiler],
						["Build ID", build.build_id && <code>{build.build_id}</code>],
						["Took", duration(build.seconds)],
						[
							"Missing options",
							build.missing
								?.map(
									(option) =>
										`${option.option}${option.required ? " (required)" : ""}: ${option.why}`,
								)
								.join("\n"),
						],
						[
							"Lost options",
							build.lost
								?.map(
									(option) =>
										`${option.option}: wanted ${option.wanted ?? "n"}, got ${option.got ?? "n"}`,
								)
								.join("\n"),
						],
					]}
				/>
			</Card>
			<Card
				title="Log"
				tools={
					build.log && (
						<SaveButton file={`build${id}.log`} label="Download the whole log" path={`builds/${id}/log`} />
					)
				}
			>
				{build.log ? (
					<Loaded from={log}>{(text) => <Text text={text || "The log is empty."} />}</Loaded>
				) : (
					<Empty>The log is no longer kept.</Empty>
				)}
			</Card>
		</>
	);
}
