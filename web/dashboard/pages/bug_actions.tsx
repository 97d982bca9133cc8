// What an operator can ask for about a bug.
import type { JSX } from "preact";
import { type Api, post } from "../api";
import type { Answers, Field, Form } from "../parts/dialog";
import { ActionButton } from "../parts/session";
import { asOptions } from "../parts/table";

type Bug = Api["BugWithSamples"];

function boardField(lab: Api["Overview"]): Field {
	return {
		name: "board",
		label: "Board",
		options: asOptions(
			lab.boards.map((board) => board.name),
			"One like the board that crashed",
		),
	};
}

const COMPONENT: Field = {
	name: "component",
	label: "Module",
	hint: "The name of a [module], if the bug is not in the kernel's own tree.",
};

function texts(answers: Answers, ...names: string[]): Record<string, string | undefined> {
	return Object.fromEntries(names.map((name) => [name, answers.text(name)?.trim()]));
}

function reproduceForm(bug: Bug, lab: Api["Overview"]): Form {
	return {
		title: `Reproduce bug ${bug.id}`,
		about: <p>A board searches for a reproducer, ahead of its fuzzing.</p>,
		fields: [boardField(lab)],
		button: "Reproduce",
		submit: (answers) => post(`bugs/${bug.id}/repro`, texts(answers, "board")).then(() => "The search is queued."),
	};
}

function bisectForm(bug: Bug, lab: Api["Overview"]): Form {
	return {
		title: `Bisect bug ${bug.id}`,
		about: <p>This builds and boots one commit after another, and runs the reproducer on each.</p>,
		fields: [
			{
				name: "fix",
				label: "Find the commit that",
				options: [
					["", "caused the bug"],
					["fix", "fixed the bug"],
				],
			},
			{ name: "good", label: "Revision without the bug", hint: "Left empty, labfuzz finds one." },
			{ name: "bad", label: "Revision with the bug", hint: "Left empty, it is the one that crashed." },
			COMPONENT,
			boardField(lab),
		],
		button: "Bisect",
		submit: (answers) =>
			post(`bugs/${bug.id}/bisect`, {
				fix: Boolean(answers.text("fix")),
				...texts(answers, "good", "bad", "component", "board"),
			}).then(() => "The bisection is queued."),
	};
}

/** A patch need not be UTF-8, so its bytes travel as they are. */
async function inBase64(file: File): Promise<{ name: string; base64: string }> {
	const bytes = new Uint8Array(await file.arrayBuffer());

	return { name: file.name, base64: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
}

function testForm(bug: Bug, lab: Api["Overview"]): Form {
	return {
		title: `Test a patch against bug ${bug.id}`,
		about: <p>This builds the kernel with the change and without it, and runs the reproducer on both.</p>,
		fields: [
			{ name: "files", label: "Patch files", type: "file" },
			{ name: "text", label: "Or paste a patch", type: "lines" },
			{ name: "branch", label: "Or name a branch" },
			COMPONENT,
			boardField(lab),
		],
		button: "Test",
		async submit(answers) {
			const text = answers.text("text");
			const files = answers.files("files").sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
			const patches = [
				...(await Promise.all(files.map(inBase64))),
				...(text ? [{ name: "pasted.patch", text: text.endsWith("\n") ? text : `${text}\n` }] : []),
			];

			await post(`bugs/${bug.id}/test`, { patches, ...texts(answers, "branch", "component", "board") });
			return "The test is queued.";
		},
	};
}

function stateForm(bug: Bug): Form {
	const others = ["open", "fixed", "invalid", "duplicate"].filter((state) => state !== bug.state);

	return {
		title: `Set the state of bug ${bug.id}`,
		fields: [
			{ name: "state", label: "State", options: asOptions(others, `Leave it ${bug.state}`) },
			{
				name: "fix",
				label: "Fix",
				hint: "A commit's hash or title. The bug closes once a build has it and the reproducer is quiet.",
			},
			...(bug.fix ? [{ name: "unfix", label: "Withdraw the named fix", type: "checkbox" as const }] : []),
			{ name: "original", label: "Duplicate of bug number", type: "number" },
			{ name: "note", label: "Note", type: "lines" },
		],
		button: "Save",
		async submit(answers) {
			const { state, fix, note, original, unfix } = texts(answers, "state", "fix", "note", "original", "unfix");

			await post(`bugs/${bug.id}/set`, {
				state,
				note,
				fix: fix ?? (unfix ? null : undefined),
				duplicate_of: original ? Number(original) : undefined,
			});
			return "Saved.";
		},
	};
}

export function BugActions({ bug, lab }: { bug: Bug; lab: Api["Overview"] }): JSX.Element {
	return (
		<>
			<ActionButton form={reproduceForm(bug, lab)}>Reproduce…</ActionButton>
			<ActionButton form={bisectForm(bug, lab)}>Bisect…</ActionButton>
			<ActionButton form={testForm(bug, lab)}>Test a patch…</ActionButton>
			<ActionButton primary form={stateForm(bug)}>
				Set state…
			</ActionButton>
		</>
	);
}
