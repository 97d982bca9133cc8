// The campaigns of lab.conf, the queue, and every run so far.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Api, withQuery } from "../api";
import { count, duration, plural } from "../format";
import { Card, Empty, Heading, Loaded, Share, When } from "../parts/layout";
import { RunFinds, RunLink, RunState } from "../parts/names";
import { Change, planLength, StartButton, StopButton } from "../parts/runs";
import { asOptions, Choice, Pager, Table } from "../parts/table";
import { useResource } from "../resource";
import { href, route } from "../router";

const PAGE = 25;

function Queue({ runs }: { runs: Api["LiveRun"][] }): JSX.Element {
	return (
		<Card title="Running and queued">
			{!runs.length ? (
				<Empty>
					Nothing is running. Start a campaign of <code>lab.conf</code>.
				</Empty>
			) : (
				<Table
					rows={runs}
					id={(run) => run.id}
					columns={[
						{
							title: "Run",
							kind: "main",
							cell: (run) => (
								<>
									<RunLink id={run.id} name={run.name} />
									<p class="muted">
										{run.waiting_for
											? `waits for ${run.waiting_for}`
											: (run.tree ?? `for ${duration(run.seconds)} so far`)}
									</p>
								</>
							),
						},
						{ title: "State", cell: (run) => <RunState run={run} /> },
						{
							title: "Progress",
							kind: "extra",
							cell: (run) =>
								run.duration_seconds ? (
									<Share part={run.seconds} whole={run.duration_seconds} />
								) : (
									<span class="muted">open-ended</span>
								),
						},
						{ title: "Action", kind: "number", cell: (run) => <StopButton run={run} /> },
					]}
				/>
			)}
		</Card>
	);
}

function Plans({ plans }: { plans: Api["Plan"][] }): JSX.Element {
	return (
		<Card title="In lab.conf">
			{!plans.length ? (
				<Empty>
					There is no campaign. Add a <code>[campaign]</code> section, and send the daemon SIGHUP.
				</Empty>
			) : (
				<Table
					rows={plans}
					id={(plan) => plan.name}
					columns={[
						{
							title: "Campaign",
							kind: "main",
							cell: (plan) => (
								<>
									<b>{plan.name}</b>
									<p class="muted">
										{plural(plan.boards.length, "board")}, {planLength(plan)}
									</p>
								</>
							),
						},
						{ title: "Action", kind: "number", cell: (plan) => <StartButton plan={plan} /> },
					]}
				/>
			)}
		</Card>
	);
}

function History({ plans }: { plans: Api["Plan"][] }): JSX.Element {
	const { name, offset } = route.value.query;
	const runs = useResource<Api["Campaigns"]>(withQuery("campaigns", { name, offset, limit: PAGE }));
	const [ticked, setTicked] = useState<number[]>([]);
	const tick = (id: number): void =>
		setTicked(ticked.includes(id) ? ticked.filter((other) => other !== id) : [...ticked, id].slice(-2));

	return (
		<Card
			title="History"
			tools={
				<>
					{ticked.length === 2 ? (
						<a
							class="button primary"
							href={href(["campaigns", "compare"], { a: Math.min(...ticked), b: Math.max(...ticked) })}
						>
							Compare runs {Math.min(...ticked)} and {Math.max(...ticked)}
						</a>
					) : (
						<span class="muted">Tick two runs to compare them.</span>
					)}
					<Choice
						label="Campaign"
						name="name"
						options={asOptions(
							plans.map((plan) => plan.name),
							"All campaigns",
						)}
					/>
				</>
			}
		>
			<Loaded from={runs}>
				{(list) =>
					!list.page.total ? (
						<Empty>
							No run yet. Start one above, or from cron with <code>labfuzz campaign run</code>.
						</Empty>
					) : (
						<>
							<Table
								rows={list.campaigns}
								id={(run) => run.id}
								columns={[
									{
										title: "Run",
										kind: "main",
										cell: (run) => (
											<span class="marks">
												<input
													type="checkbox"
													aria-label={`Compare run ${run.id}`}
													checked={ticked.includes(run.id)}
													onChange={() => tick(run.id)}
												/>
												<RunLink id={run.id} name={run.name} />
												{run.tree && <span class="muted">{run.tree}</span>}
											</span>
										),
									},
									{ title: "State", cell: (run) => <RunState run={run} /> },
									{ title: "Bugs", kind: "loose", cell: (run) => <RunFinds run={run} /> },
									{
										title: "Coverage",
										kind: "number extra",
										cell: (run) => (
											<>
												<Change by={run.coverage_change} /> {count(run.coverage)}
											</>
										),
									},
									{
										title: "Started",
										kind: "number extra",
										cell: (run) => <When date={run.started} exact />,
									},
									{ title: "Time", kind: "number extra", cell: (run) => duration(run.seconds) },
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

export function CampaignsPage({ lab }: { lab: Api["Overview"] }): JSX.Element {
	return (
		<>
			<Heading title="Campaigns" />
			<div class="columns wide-first">
				<Queue runs={lab.campaigns} />
				<Plans plans={lab.plans} />
			</div>
			<History plans={lab.plans} />
		</>
	);
}
