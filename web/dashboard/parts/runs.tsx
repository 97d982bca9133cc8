// Starting and stopping campaigns, and what a run has achieved.
import type { JSX } from "preact";
import { type Api, post } from "../api";
import { count, duration, plural, signed } from "../format";
import { Facts } from "./layout";
import { hasEnded } from "./names";
import { ActionButton } from "./session";

export function planLength(plan: Api["Plan"]): string {
	const limits = [plan.duration_seconds && `for ${duration(plan.duration_seconds)}`, plan.end && `until ${plan.end}`];

	return limits.filter(Boolean).join(", or ") || "until stopped";
}

export function StartButton({ plan }: { plan: Api["Plan"] }): JSX.Element {
	const lengths = [900, 3600, 4 * 3600, 8 * 3600].map((seconds): [string, string] => [
		`${seconds}`,
		duration(seconds),
	]);

	return (
		<ActionButton
			label={`Start ${plan.name}`}
			form={{
				title: `Start ${plan.name}`,
				about: <p>It builds its kernels, and fuzzes them on {plural(plan.boards.length, "board")}.</p>,
				fields: [
					{
						name: "seconds",
						label: "Length",
						options: [["", `As in lab.conf: ${planLength(plan)}`], ...lengths],
					},
				],
				button: "Start",
				async submit(answers) {
					const run = await post<Api["Campaign"]>("campaigns", {
						name: plan.name,
						duration_seconds: Number(answers.text("seconds")) || undefined,
					});

					return `${plan.name} has started as run ${run.id}.`;
				},
			}}
		>
			Start…
		</ActionButton>
	);
}

export function StopButton({ run }: { run: { id: number; name: string } }): JSX.Element {
	return (
		<ActionButton
			label={`Stop ${run.name}`}
			form={{
				title: `Stop ${run.name}, run ${run.id}?`,
				about: <p>Its corpus and its bugs are kept.</p>,
				button: "Stop",
				submit: () => post(`campaigns/${run.id}/stop`).then(() => `Run ${run.id} is stopping.`),
			}}
		>
			Stop…
		</ActionButton>
	);
}

export function Change({ by }: { by: number | null }): JSX.Element | null {
	return by ? <small class={by > 0 ? "up" : "down"}>{signed(by)}</small> : null;
}

export function RunFigures({ run }: { run: Omit<Api["LiveRun"], "timeline"> }): JSX.Element {
	const rate = hasEnded(run) ? run.programs / Math.max(run.seconds, 1) : run.programs_per_second;

	return (
		<Facts
			large
			facts={[
				[
					"Coverage",
					<>
						{count(run.coverage)} <Change by={run.coverage_change} />
					</>,
				],
				["Corpus", count(run.corpus)],
				["Programs run", count(run.programs)],
				["Programs a second", count(rate)],
				[
					"Time",
					<>
						{duration(run.seconds)}{" "}
						{run.duration_seconds && !hasEnded(run) ? (
							<small>of {duration(run.duration_seconds)}</small>
						) : null}
					</>,
				],
			]}
		/>
	);
}
