import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { FleetPage } from "./fleet.tsx";
import { GroupPage } from "./group.tsx";
import { parseRoute } from "./route.ts";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/charts.css";

function App(): JSX.Element {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    addEventListener("hashchange", () => setHash(location.hash));
    addEventListener("keydown", focusFilterOnSlash);
  }, []);

  const { group, tab } = parseRoute(hash);
  return group ? <GroupPage key={group} group={group} tab={tab} /> : <FleetPage />;
}

function focusFilterOnSlash(event: KeyboardEvent): void {
  const filter = document.querySelector<HTMLInputElement>("input[type=search]");
  if (event.key !== "/" || !filter || event.target === filter) return;
  event.preventDefault();
  filter.focus();
}

render(<App />, document.body.appendChild(document.createElement("div")));
