// The terminal client's commands and limits. `./dev format` writes tables.json from the C tables.
import tables from "./tables.json";

export const LIMITS = tables.limits;
export const TERMINAL_COMMANDS = tables.commands;
