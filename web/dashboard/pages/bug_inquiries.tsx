// A bug's bisections and tests of patches.
import type { JSX } from "preact";
import { type Api, post } from "../api";
import { plural, sentence, shortHash } from "../format";
import { Card, Empty, Note, Pill, type Tone, When } from "../parts/layout";
import { BuildLink, hasEnded } from "../parts/names";
import { ActionButton } from "../parts/session";
import { Table } from "../parts/table";
import { Text } from "../parts/text";

const KINDS = { cause: "Bisection for the cause", fix: "Bisection for the fix", test: "Test of a patch" };
const RESULT_TONES: Record<string, Tone> = {
	fires: "bad",
	quiet: "good",
	running: "info",
	queued: "info",
	failed: "bad",
	commit: "good",
	passed: "good",
};

/** What a run of a reproducer showed, or how an inquiry stands. */
export function Outcome({ word }: { word: string }): JSX.Element {
	return <Pill tone={RESULT_TONES[word]}>{word === "commit" ? "found" : word.replace("-", " ")}</Pill>;
}

function Steps({ steps }: { steps: Api["InquiryStep"][] }): JSX.Element {
	return (
		<details>
			<summary>{plural(steps.length, "step")}</summary>
			<Table
				rows={steps}
				id={(_, index) => index}
				columns={[
					{
						title: "Commit",
						kind: "main",
						cell: (step) => (
							<>
								{step.role && <b>{step.role}: </b>}
								<code>{shortHash(step.commit)}</code> {step.title} <BuildLink id={step.build} />
								{step.note && <p class="muted">{step.note}</p>}
								{step.output && (
									<details>
										<summary>Output</summary>
										<Text text={step.output} short />
									</details>
								)}
							</>
						),
					},
					{ title: "Result", cell: (step) => <Outcome word={step.result} /> },
					{ title: "Hits", kind: "number extra", cell: (step) => `${step.hits} of ${step.tries}` },
				]}
			/>
		</details>
	);
}

function Inquiry({ inquiry }: { inquiry: Api["Inquiry"] }): JSX.Element {
	const { result } = inquiry;

	return (
		<div class="entry">
			<div class="card-top">
				<h3>
					{KINDS[inquiry.kind]} <Outcome word={result?.verdict ?? inquiry.state} />
				</h3>
				<div class="buttons">
					<span class="muted">
						{inquiry.component}, <When date={inquiry.started} />
					</span>
					{!hasEnded(inquiry) && (
						<ActionButton act={() => post(`inquiries/${inquiry.id}/stop`).then(() => "Stopped.")}>
							Stop
						</ActionButton>
					)}
				</div>
			</div>
			{inquiry.subject && <p class="muted">{inquiry.subject}</p>}
			{!hasEnded(inquiry) && inquiry.activity && (
				<p>
					{sentence(inquiry.activity)} {inquiry.suspects ? `${plural(inquiry.suspects, "commit")} left.` : ""}
				</p>
			)}
			{inquiry.error && <Note tone="bad">{sentence(inquiry.error)}</Note>}
			{result && <p>{sentence(result.summary)}</p>}
			{result?.commits.slice(0, 10).map((commit) => (
				<p key={commit.commit}>
					<code>{shortHash(commit.commit)}</code> <b>{commit.title}</b>{" "}
					<span class="muted">{commit.author}</span>
				</p>
			))}
			{inquiry.steps.length > 0 && <Steps steps={inquiry.steps} />}
		</div>
	);
}

export function Inquiries({ bug }: { bug: Api["BugWithSamples"] }): JSX.Element {
	return (
		<Card title="Bisections and patch tests">
			{!bug.inquiries.length && (
				<Empty>
					None yet.{" "}
					{bug.repro?.reproducer
						? "Choose Bisect to find the commit, or Test a patch."
						: "Both need a reproducer first."}
				</Empty>
			)}
			{[...bug.inquiries].reverse().map((inquiry) => (
				<Inquiry key={inquiry.id} inquiry={inquiry} />
			))}
		</Card>
	);
}
