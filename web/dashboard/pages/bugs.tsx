// The bugs: searched, filtered and sorted.
import type { JSX } from "preact";
import { type Api, withQuery } from "../api";
import { count, dateTime, plural } from "../format";
import { Card, Empty, Heading, Loaded, When } from "../parts/layout";
import { BugLink, BugState, ReproducerMark } from "../parts/names";
import { asOptions, Choice, Pager, Search, Table } from "../parts/table";
import { useResource } from "../resource";
import { href, route, setQuery } from "../router";

const PAGE = 50;
/** A search reads every bug. A new bug, or a change from this page, shows at once. */
const EVERY_MS = 15_000;
const STATES: [string, string][] = [
	["open", "Open"],
	["regression,fix-fails", "Regressions"],
	["fix-pending", "Fix pending"],
	["stopped", "Gone quiet"],
	["fixed", "Fixed"],
	["duplicate", "Duplicates"],
	["invalid", "Invalid"],
	["all", "Any state"],
];
const REPRODUCERS: [string, string][] = [
	["", "Reproducer or not"],
	["any", "With a reproducer"],
	["c", "With a C file"],
	["none", "Without one"],
];

export function BugsPage({ lab }: { lab: Api["Overview"] }): JSX.Element {
	const {
		state = "open",
		sort = "-last_seen",
		search,
		kernel,
		board,
		reproducer,
		found_since,
		offset,
	} = route.value.query;
	const query = {
		state: state === "all" ? null : state,
		sort,
		search,
		kernel,
		board,
		reproducer,
		found_since,
		offset,
		limit: PAGE,
	};
	const bugs = useResource<Api["Bugs"]>(withQuery("bugs", query), EVERY_MS);

	return (
		<>
			<Heading title="Bugs" />
			<div class="filters">
				<Search label="Search titles and stack frames" />
				<Choice label="State" name="state" options={STATES} />
				<Choice label="Reproducer" name="reproducer" options={REPRODUCERS} />
				<Choice label="Kernel" name="kernel" options={asOptions(lab.kernels, "Any kernel")} />
				<Choice
					label="Board"
					name="board"
					options={asOptions(
						lab.boards.map((each) => each.name),
						"Any board",
					)}
				/>
				{Number(found_since) > 0 && Number(found_since) < 1e11 && (
					<button type="button" onClick={() => setQuery({ found_since: null })}>
						Found since {dateTime(Number(found_since))} ✕
					</button>
				)}
			</div>
			<Loaded from={bugs}>
				{(list) => (
					<Card title={plural(list.page.total, "bug")}>
						{!lab.bugs && (
							<Empty>
								No kernel has crashed yet. Bugs appear here while <a href="#/campaigns">a campaign</a>{" "}
								runs.
							</Empty>
						)}
						{lab.bugs > 0 && !list.page.total && (
							<Empty>
								No bug matches.{" "}
								<a href={href(["bugs"], { state: "all", search })}>
									Look in every state, kernel and board.
								</a>
							</Empty>
						)}
						{list.page.total > 0 && (
							<Table
								rows={list.bugs}
								id={(bug) => bug.id}
								order={sort}
								columns={[
									{ title: "#", sort: "-id", kind: "number extra muted", cell: (bug) => bug.id },
									{
										title: "Title",
										sort: "title",
										kind: "main",
										cell: (bug) => <BugLink id={bug.id} title={bug.title} />,
									},
									{ title: "State", cell: (bug) => <BugState bug={bug} /> },
									{
										title: "Reproducer",
										kind: "extra",
										cell: (bug) => (
											<ReproducerMark kind={bug.reproducer} search={bug.repro_state} />
										),
									},
									{
										title: "Crashes",
										sort: "-crashes",
										kind: "number",
										cell: (bug) => count(bug.crashes),
									},
									{
										title: "First",
										sort: "-first_seen",
										kind: "number extra",
										cell: (bug) => <When date={bug.first_seen} />,
									},
									{
										title: "Last",
										sort: "-last_seen",
										kind: "number extra",
										cell: (bug) => <When date={bug.last_seen} />,
									},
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
