// Tokens, and who changed what.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Api, post, withQuery } from "../api";
import { session } from "../live";
import { Card, Empty, Heading, Loaded, Note, Pill, When } from "../parts/layout";
import { ActionButton } from "../parts/session";
import { Pager, Table } from "../parts/table";
import { CopyButton } from "../parts/text";
import { useResource } from "../resource";
import { route } from "../router";

const PAGE = 50;

type Created = Api["Token"] & { token: string };

function RevokeButton({ token }: { token: Api["Token"] }): JSX.Element {
	return (
		<ActionButton
			label={`Revoke ${token.name}`}
			form={{
				title: `Revoke ${token.name}?`,
				about: <p>Whoever uses it is signed out at once. This cannot be undone.</p>,
				button: "Revoke",
				submit: () => post(`tokens/${token.id}/revoke`).then(() => `${token.name} is revoked.`),
			}}
		>
			Revoke…
		</ActionButton>
	);
}

function Tokens(): JSX.Element {
	const tokens = useResource<Api["Tokens"]>("tokens?limit=1000", 15_000);
	const [created, setCreated] = useState<Created | null>(null);

	return (
		<Card
			title="Tokens"
			tools={
				<ActionButton
					primary
					form={{
						title: "New token",
						fields: [
							{
								name: "name",
								label: "Name",
								required: true,
								hint: "Of the person or script. The log shows it.",
							},
							{
								name: "role",
								label: "Role",
								options: [
									["viewer", "Viewer: reads"],
									["operator", "Operator: changes everything"],
								],
							},
						],
						button: "Create",
						async submit(answers) {
							setCreated(
								await post<Created>("tokens", {
									name: answers.text("name")?.trim(),
									role: answers.text("role"),
								}),
							);
							return undefined;
						},
					}}
				>
					New token…
				</ActionButton>
			}
		>
			{created && (
				<Note tone="good">
					The token of {created.name} is shown only this once: <code>{created.token}</code>{" "}
					<CopyButton text={created.token} what="the token" />
				</Note>
			)}
			<Loaded from={tokens}>
				{(list) =>
					!list.tokens.length ? (
						<Empty>There are no tokens. Make one for each person and script.</Empty>
					) : (
						<Table
							rows={list.tokens}
							id={(token) => token.id}
							columns={[
								{ title: "Name", kind: "main", cell: (token) => <b>{token.name}</b> },
								{ title: "Role", cell: (token) => token.role },
								{
									title: "Made",
									kind: "extra",
									cell: (token) => (
										<>
											<When date={token.created} /> by {token.creator}
										</>
									),
								},
								{
									title: "Last used",
									kind: "extra",
									cell: (token) => (token.last_used ? <When date={token.last_used} /> : "never"),
								},
								{
									title: "Action",
									kind: "number",
									cell: (token) =>
										token.revoked ? <Pill>revoked</Pill> : <RevokeButton token={token} />,
								},
							]}
						/>
					)
				}
			</Loaded>
		</Card>
	);
}

function Changes(): JSX.Element {
	const actions = useResource<Api["Actions"]>(
		withQuery("actions", { offset: route.value.query.offset, limit: PAGE }),
	);

	return (
		<Card title="Who changed what">
			<Loaded from={actions}>
				{(list) =>
					!list.page.total ? (
						<Empty>Nothing has been changed yet.</Empty>
					) : (
						<>
							<Table
								rows={list.actions}
								id={(action) => action.id}
								columns={[
									{ title: "When", cell: (action) => <When date={action.date} exact /> },
									{ title: "Who", cell: (action) => <b>{action.who}</b> },
									{
										title: "Request",
										kind: "main",
										cell: (action) => (
											<>
												<code>{action.path.replace("/api/v1/", "")}</code>{" "}
												{action.status >= 300 && <Pill tone="bad">refused</Pill>}
												<p class="muted">
													{Object.entries(action.details)
														.map(([key, value]) => `${key}: ${value}`)
														.join(", ")}
												</p>
											</>
										),
									},
									{
										title: "From",
										kind: "extra",
										cell: (action) => action.address ?? "the lab host",
									},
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

export function AccessPage(): JSX.Element {
	return (
		<>
			<Heading title="Tokens and changes" />
			{session.value.role === "operator" ? (
				<>
					<Tokens />
					<Changes />
				</>
			) : (
				<Empty>
					Only operators see this.{" "}
					<ActionButton act={async () => undefined}>Sign in as an operator</ActionButton>
				</Empty>
			)}
		</>
	);
}
