// Forms that ask before a change is made, and the line that tells how it went.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { asApiError } from "../api";
import { sentence } from "../format";
import { Shared, useShared } from "../state";

const MESSAGE_MS = 8000;

export interface Field {
	name: string;
	label: string;
	type?: "text" | "password" | "number" | "checkbox" | "file" | "lines";
	/** Each is a value and its label. */
	options?: [string, string][];
	value?: string;
	required?: boolean;
	hint?: string;
}

export interface Answers {
	/** Undefined where it was left empty. */
	text(name: string): string | undefined;
	files(name: string): File[];
}

export interface Form {
	title: string;
	about?: ComponentChildren;
	fields?: Field[];
	button: string;
	/** May return a message. What it throws is shown in the form, which stays open. */
	submit(answers: Answers): Promise<string | undefined>;
}

export const openForm = new Shared<Form | null>(null);
const message = new Shared<{ text: string; failed: boolean } | null>(null);

export function tell(text: string, failed = false): void {
	const told = { text, failed };

	message.set(told);
	if (!failed) setTimeout(() => message.value === told && message.set(null), MESSAGE_MS);
}

export function attempt(work: () => Promise<string | undefined>): void {
	work().then(
		(text) => text && tell(text),
		(thrown) => tell(sentence(asApiError(thrown).message), true),
	);
}

function Input({ field }: { field: Field }): JSX.Element {
	const common = {
		id: `field-${field.name}`,
		name: field.name,
		required: field.required,
		"aria-describedby": field.hint && `hint-${field.name}`,
	};

	if (field.options)
		return (
			<select {...common}>
				{field.options.map(([value, label]) => (
					<option key={value} value={value}>
						{label}
					</option>
				))}
			</select>
		);
	if (field.type === "lines") return <textarea {...common} rows={5} spellcheck={false} />;
	if (field.type === "checkbox") return <input {...common} type="checkbox" defaultChecked={Boolean(field.value)} />;
	if (field.type === "file") return <input {...common} type="file" multiple />;
	return (
		<input
			{...common}
			type={field.type ?? "text"}
			defaultValue={field.value}
			autocomplete="off"
			spellcheck={false}
		/>
	);
}

export function FormBody({ form, close }: { form: Form; close?: () => void }): JSX.Element {
	const [problem, setProblem] = useState("");
	const [isBusy, setBusy] = useState(false);
	const send = async (event: JSX.TargetedSubmitEvent<HTMLFormElement>): Promise<void> => {
		const data = new FormData(event.currentTarget);

		event.preventDefault();
		if (isBusy) return;
		setBusy(true);
		try {
			const text = await form.submit({
				text: (name) => (String(data.get(name) ?? "").trim() ? String(data.get(name)) : undefined),
				files: (name) =>
					data.getAll(name).filter((file): file is File => file instanceof File && file.name !== ""),
			});
			close?.();
			if (text) tell(text);
		} catch (thrown) {
			setProblem(sentence(asApiError(thrown).message));
		}
		setBusy(false);
	};

	return (
		<form onSubmit={send}>
			{form.about && <div class="about">{form.about}</div>}
			{form.fields?.map((field) => (
				<div key={field.name} class={field.type === "checkbox" ? "field tick" : "field"}>
					<label for={`field-${field.name}`}>{field.label}</label>
					<Input field={field} />
					{field.hint && <small id={`hint-${field.name}`}>{field.hint}</small>}
				</div>
			))}
			{problem && (
				<p class="note bad" role="alert">
					{problem}
				</p>
			)}
			<div class="buttons">
				<button type="submit" class="primary" aria-disabled={isBusy}>
					{isBusy ? "Working…" : form.button}
				</button>
				{close && (
					<button type="button" onClick={close}>
						Cancel
					</button>
				)}
			</div>
		</form>
	);
}

function Dialog({ form }: { form: Form }): JSX.Element {
	const dialog = useRef<HTMLDialogElement>(null);

	useLayoutEffect(() => dialog.current?.showModal(), []);
	return (
		<dialog
			ref={dialog}
			aria-labelledby="dialog-title"
			onClose={() => openForm.value === form && openForm.set(null)}
		>
			<h2 id="dialog-title">{form.title}</h2>
			<FormBody form={form} close={() => dialog.current?.close()} />
		</dialog>
	);
}

export function Overlays(): JSX.Element {
	const form = useShared(openForm);
	const told = useShared(message);

	return (
		<>
			{form && <Dialog key={form} form={form} />}
			<output class="messages">
				{told && (
					<span class={`note ${told.failed ? "bad" : "good"}`}>
						{told.text}
						<button type="button" onClick={() => message.set(null)}>
							Dismiss
						</button>
					</span>
				)}
			</output>
		</>
	);
}
