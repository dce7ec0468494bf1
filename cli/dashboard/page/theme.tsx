import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** The system's theme holds until the button is pressed. */
export function ThemeButton(): JSX.Element {
  const [chosen, setChosen] = useState(() => ifAllowed(() => localStorage.getItem("theme")));
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosen ?? "";
  }, [chosen]);

  function toggle(): void {
    const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    const theme = isDark ? "light" : "dark";
    ifAllowed(() => localStorage.setItem("theme", theme));
    setChosen(theme);
  }

  return (
    <button type="button" class="theme" aria-label="Switch theme" title="Switch theme" onClick={toggle}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" />
        <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
      </svg>
    </button>
  );
}

/** A browser may deny storage, and the choice then lasts as long as the page. */
function ifAllowed<Value>(use: () => Value): Value | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}
