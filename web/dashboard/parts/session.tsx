// Signing in, and buttons that need an operator.
import type { ComponentChildren, JSX } from "preact";
import { type Api, request, setToken } from "../api";
import { refusal, session } from "../live";
import { attempt, type Form, openForm } from "./dialog";

/** With `then`, only an operator's token will do, and that follows. */
export function signInForm(then?: () => void): Form {
	return {
		title: then ? "Sign in to make changes" : "Sign in",
		about: (
			<>
				<p>Paste a token{then ? " of an operator" : ""}. This makes one on the lab host:</p>
				<p>
					<code>labfuzz token create NAME{then ? " --role operator" : " [--role operator]"}</code>
				</p>
				<p>
					For the demo, add <code>--state DIR</code> with the folder that it printed.
				</p>
			</>
		),
		fields: [
			{ name: "token", label: "Token", type: "password", required: true },
			{ name: "remember", label: "Stay signed in on this device", type: "checkbox", value: "on" },
		],
		button: "Sign in",
		async submit(answers) {
			const secret = answers.text("token")?.trim() ?? "";
			if (!/^[\x21-\x7e]+$/.test(secret)) throw new Error("a token is one word of letters, digits and '_'");
			const who: Api["Session"] = await (await request("session", {}, secret)).json();

			if (then && who.role !== "operator") throw new Error(`token ${who.name} is a viewer's, which only reads`);
			session.set(who);
			refusal.set(null);
			setToken(secret, Boolean(answers.text("remember")));
			if (then) setTimeout(then);
			return `Signed in as ${who.name}.`;
		},
	};
}

/** Opens `form`, or does `act` at once. Someone who is no operator signs in first. */
export function ActionButton(props: {
	form?: Form;
	act?: () => Promise<string | undefined>;
	primary?: boolean;
	label?: string;
	children: ComponentChildren;
}): JSX.Element {
	const go = (): void => (props.act ? attempt(props.act) : openForm.set(props.form ?? null));

	return (
		<button
			type="button"
			class={props.primary ? "primary" : undefined}
			aria-label={props.label}
			onClick={() => (session.value.role === "operator" ? go() : openForm.set(signInForm(go)))}
		>
			{props.children}
		</button>
	);
}
