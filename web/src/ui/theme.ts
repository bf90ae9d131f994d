// Light or dark: as the system has it, until the user chooses.
import type { Theme } from "../features/commands";
import { recall, store } from "./storage";

export function restoreTheme(): void {
  document.documentElement.dataset.theme = recall("localStorage", "theme") ?? "";
}

export function setTheme(theme: Theme): void {
  const chosen = theme === "system" ? "" : theme;

  document.documentElement.dataset.theme = chosen;
  store("localStorage", "theme", chosen);
}

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { theme } = document.documentElement.dataset;

  setTheme(theme && theme !== system ? "system" : system === "dark" ? "light" : "dark");
}
