import { remember } from "../state/saved.js";

/** The settings menu's entry. @param {string | undefined} theme Empty while it follows the system.
 * @param {() => void} onChange @returns {import("../ui/menu.js").MenuItem} */
export function themeSwitch(theme, onChange) {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const dark = theme ? theme === "dark" : systemIsDark;
  const run = () => {
    // Choosing what the system has means following the system again.
    remember("theme", dark === systemIsDark ? (dark ? "light" : "dark") : null, "localStorage");
    onChange();
  };
  return { icon: "theme", label: dark ? "Light theme" : "Dark theme", run };
}
