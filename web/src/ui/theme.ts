// Light or dark: as the system has it, until the user switches.
import { recall, store } from "./storage";

export function restoreTheme(): void {
  document.documentElement.dataset.theme = recall("localStorage", "theme") ?? "";
}

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { dataset } = document.documentElement;

  dataset.theme =
    dataset.theme && dataset.theme !== system ? "" : system === "dark" ? "light" : "dark";
  store("localStorage", "theme", dataset.theme);
}
