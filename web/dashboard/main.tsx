// The frame around every page, and which page an address names.
import { type JSX, render } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Api, setToken } from "./api";
import { dateTime, sentence } from "./format";
import { type Link, link, overview, refusal, session, startLive } from "./live";
import { AccessPage } from "./pages/access";
import { BoardPage } from "./pages/board";
import { BugPage } from "./pages/bug";
import { BugsPage } from "./pages/bugs";
import { BuildPage, BuildsPage } from "./pages/builds";
import { CampaignPage } from "./pages/campaign";
import { CampaignsPage } from "./pages/campaigns";
import { ComparePage } from "./pages/compare";
import { CorpusPage } from "./pages/corpus";
import { CoveragePage } from "./pages/coverage";
import { OverviewPage } from "./pages/overview";
import { FormBody, Overlays, openForm } from "./parts/dialog";
import { Empty, Heading, Note, Pill, type Tone } from "./parts/layout";
import { signInForm } from "./parts/session";
import { href, type Route, route, startRouter } from "./router";
import { useShared } from "./state";
import "./style/base.css";
import "./style/parts.css";
import "./style/pages.css";

const SECTIONS = ["", "bugs", "campaigns", "builds", "coverage", "corpus"];
const LINK_TONES: Record<Link["state"], Tone> = {
	connecting: "plain",
	live: "good",
	polling: "info",
	lost: "bad",
	locked: "plain",
};

function Page({ at, lab }: { at: Route; lab: Api["Overview"] }): JSX.Element {
	const [section = "", name] = at.parts;
	const id = /^\d{1,15}$/.test(name ?? "") ? Number(name) : null;

	if (!section || (section === "boards" && !name)) return <OverviewPage lab={lab} />;
	if (section === "boards" && name) return <BoardPage name={name} lab={lab} />;
	if (section === "bugs" && id) return <BugPage id={id} lab={lab} />;
	if (section === "bugs" && !name) return <BugsPage lab={lab} />;
	if (section === "campaigns" && id) return <CampaignPage id={id} />;
	if (section === "campaigns" && name === "compare") return <ComparePage />;
	if (section === "campaigns" && !name) return <CampaignsPage lab={lab} />;
	if (section === "builds" && id) return <BuildPage id={id} />;
	if (section === "builds" && !name) return <BuildsPage lab={lab} />;
	if (section === "coverage") return <CoveragePage lab={lab} />;
	if (section === "corpus") return <CorpusPage lab={lab} showsPrograms={name === "programs"} />;
	if (section === "access") return <AccessPage />;
	return (
		<>
			<Heading title="No such page" />
			<Empty>
				This address names nothing. <a href="#/">Go to the overview.</a>
			</Empty>
		</>
	);
}

function SignInPage(): JSX.Element {
	return (
		<div class="card gate">
			<Heading title="Sign in" />
			<p>This lab's pages show bugs that are not fixed yet, so reading them takes a token.</p>
			<FormBody form={signInForm()} />
		</div>
	);
}

function Header({ section, state }: { section: string; state: Link["state"] }): JSX.Element {
	const who = useShared(session);

	return (
		<header>
			<a class="brand" href="#/">
				<img src="assets/icon.svg" alt="" width="24" height="24" />
				labfuzz
			</a>
			<nav aria-label="Sections">
				{state !== "locked" &&
					SECTIONS.map((name) => (
						<a key={name} href={href([name])} aria-current={name === section ? "page" : undefined}>
							{name || "overview"}
						</a>
					))}
			</nav>
			<div class="buttons">
				{state !== "locked" && <Pill tone={LINK_TONES[state]}>{state === "lost" ? "offline" : state}</Pill>}
				{who.name && <a href="#/access">{who.name}</a>}
				{who.name && (
					<button type="button" onClick={() => setToken(null)}>
						Sign out
					</button>
				)}
				{!who.name && state !== "locked" && (
					<button type="button" onClick={() => openForm.set(signInForm())}>
						Sign in
					</button>
				)}
			</div>
		</header>
	);
}

function App(): JSX.Element {
	const [at, lab, { state, cause }, refused] = [
		useShared(route),
		useShared(overview),
		useShared(link),
		useShared(refusal),
	];
	const main = useRef<HTMLElement>(null);

	useShared(session);
	useLayoutEffect(() => {
		if (at.arrivalY === undefined) return;
		openForm.set(null);
		main.current?.focus({ preventScroll: true });
		scrollTo(0, at.arrivalY);
	}, [at]);
	return (
		<>
			<button type="button" class="skip" onClick={() => main.current?.focus()}>
				Skip to the page
			</button>
			<Header section={at.parts[0] === "boards" ? "" : (at.parts[0] ?? "")} state={state} />
			<div class="outage" role="alert">
				{state === "lost" && (
					<Note tone="bad">
						<b>{sentence(cause ?? "")}</b> {lab && `This is the lab as it was at ${dateTime(lab.date)}.`}{" "}
						The page keeps trying.
					</Note>
				)}
			</div>
			<main ref={main} tabIndex={-1}>
				{refused && <Note tone="warn">You were signed out: {refused}.</Note>}
				{state === "locked" ? (
					<SignInPage />
				) : lab ? (
					<Page key={at.parts.join("/")} at={at} lab={lab} />
				) : (
					<Heading title={state === "lost" ? "No connection" : "Connecting…"} />
				)}
			</main>
			<footer>
				<a href="#/access">Tokens and changes</a>
				<a href="api/v1/openapi.json">OpenAPI</a>
				<a href="assets/licences.txt">Licences</a>
			</footer>
			<Overlays />
		</>
	);
}

startRouter();
startLive();
render(<App />, document.body.appendChild(document.createElement("div")));
