import { type JSX, render } from "preact";
import { currentRoute, linkTo, useAddress } from "./address.ts";
import { FleetPage } from "./fleet.tsx";
import { GroupPage } from "./group.tsx";
import { JournalPage } from "./journal.tsx";
import { Empty } from "./parts.tsx";
import { PipelinePage } from "./pipeline.tsx";
import { SavingsPage } from "./savings.tsx";
import { Shell } from "./shell.tsx";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/charts.css";

function App(): JSX.Element {
  useAddress();
  const route = currentRoute();
  switch (route.view) {
    case "fleet":
      return <FleetPage />;
    case "journal":
      return <JournalPage />;
    case "savings":
      return <SavingsPage />;
    case "pipeline":
      return <PipelinePage key={route.key} pipeline={route.key} />;
    case "group":
      return <GroupPage key={route.key} group={route.key} tab={route.tab} />;
    case "unknown":
      return (
        <Shell title="No such page">
          <Empty title="There is no such page">
            <a href={linkTo("")}>Back to the fleet</a>
          </Empty>
        </Shell>
      );
  }
}

function focusFilterOnSlash(event: KeyboardEvent): void {
  const filter = document.querySelector<HTMLInputElement>("input[type=search]");
  if (event.key !== "/" || !filter || event.target === filter) return;
  event.preventDefault();
  filter.focus();
}

/** The step of the browser's history that is being left remembers its link, to focus that on the way back. */
function rememberLink({ target }: MouseEvent): void {
  const link = target instanceof Element && target.closest("main a")?.getAttribute("href");
  if (link) history.replaceState({ link }, "");
}

addEventListener("keydown", focusFilterOnSlash);
addEventListener("click", rememberLink, { capture: true });
render(<App />, document.body.appendChild(document.createElement("div")));
