// The slash commands of the page. One table drives dispatch, /help and completion, and takes each
// command's usage and summary from the terminal client's, unless the page does it differently.
import { concat, utf8 } from "../base/bytes";
import { TERMINAL_COMMANDS } from "../base/tables";
import { fold, Refusal, splitWord } from "../base/text";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import { terminalInvite, webLink } from "../wire/invite";
import type { Client } from "./client";
import { getCopy } from "./copies";
import { answerOffers, cancelTransfers, describeTransfers, unquoted } from "./transfers";

const THEMES = ["light", "dark", "system"] as const;
export type Theme = (typeof THEMES)[number];

/** What a command needs of the page around it. */
export interface Page {
  /** Text in columns, for this user alone. */
  print(text: string): void;
  list(rows: [term: string, meaning: string][]): void;
  clear(): void;
  screenText(): string;
  showScrollback(): void;
  drive(): void;
  showDesktop(): void;
  pickFiles(to?: Member): void;
  setTheme(theme: Theme): void;
  saveConversation(): void;
  save(name: string, content: Blob): void;
  /** Asks first if something would be lost. */
  leave(): void;
}

interface Command {
  name: string;
  usage?: string;
  summary?: string;
  /** Second words that the page has, each a row of the terminal's table. */
  forms?: string[];
  run(client: Client, page: Page, args: string): void;
}

export function rolesOf(room: Room, member: Member): string[] {
  const { custody, envelope, self } = room;
  const { isViewOnly, isMuted } = room.standingOf(member);
  const isOwner = member === custody.sandbox?.owner;
  const roles = {
    you: member === self,
    host: member.id === envelope.invite.founder,
    agent: member.agent,
    owner: isOwner,
    drive: !isOwner && custody.hasDrive(member),
    "own shell": custody.sandbox?.own.has(member.id),
    "view only": isViewOnly,
    muted: isMuted,
  };
  return Object.entries(roles).flatMap(([role, holds]) => (holds ? [role] : []));
}

/** An escape that is not ours is typed as it stands, as in `grep 'a\|b'`. */
export function unescapeKeys(text: string): Uint8Array {
  const letters: Record<string, number> = { n: 13, r: 13, t: 9, e: 27, "\\": 92 };
  const parts = text.split(/\\([nrte\\]|x[0-9a-fA-F]{2})/);
  return concat(
    ...parts.map((part, at) =>
      at % 2 ? (letters[part] ?? parseInt(part.slice(1), 16)) : utf8(part),
    ),
  );
}

type Row = [synopsis: string, summary: string];

function rowOf({ name, ...own }: Omit<Command, "run">): Row {
  const { usage, summary } = { ...TERMINAL_COMMANDS.find((row) => row.name === name), ...own };
  return [`/${name} ${usage ?? ""}`.trim(), summary ?? ""];
}

/** All that a new guest needs. */
const FIRST = ["drive", "ai", "msg", "pins", "quit"];

export function help(name: string): Row[] {
  if (!name) return [...FIRST.map(commandNamed).map(rowOf), ["/help all", "list every command"]];
  if (name === "all")
    return [...COMMANDS.map(rowOf), ["//text", "send a line that starts with a slash"]];
  const command = commandNamed(splitWord(name.replace(/^\//, ""))[0]);
  const forms = (command.forms ?? []).map((form) => ({ name: `${command.name} ${form}` }));
  return [command, ...forms].map(rowOf);
}

function commandNamed(word: string): Command {
  const name = word.toLowerCase();
  const command = COMMANDS.find((row) => row.name === name);

  if (command) return command;
  throw new Refusal(
    TERMINAL_COMMANDS.some((row) => splitWord(row.name)[0] === name)
      ? `/${name} needs hackhouse in a terminal; /invite shows how to join from one.`
      : `There is no /${word}; /help all lists the commands, and //text sends a slash.`,
  );
}

const COMMANDS: Command[] = [
  {
    name: "help",
    run: (_, page, args) => page.list(help(args.trim())),
  },
  {
    name: "who",
    run({ room }, page) {
      const row = (member: Member) =>
        [member.name, ...rolesOf(room, member), room.standingOf(member).key].join("  ").trimEnd();
      page.print(room.roster.present().map(row).join("\n"));
    },
  },
  {
    name: "msg",
    run({ room }, _, args) {
      const [name, text] = splitWord(args);
      if (!text) throw new Refusal("Usage: /msg NAME TEXT");
      room.chat.whisper(room.needReader(name), text);
    },
  },
  {
    name: "invite",
    usage: "[web]",
    summary: "show the invite, or this page's link",
    run: ({ addresses: { invite } }, page, args) =>
      page.print(
        args.trim()
          ? webLink(invite)
          : `In a terminal, run 'hackhouse join' and paste this:\n${terminalInvite(invite)}`,
      ),
  },
  {
    name: "ai",
    forms: ["confirm", "refuse", "cancel", "diff", "undo", "new", "list", "models", "usage"],
    run: ({ agents }, _, args) => agents.command(args),
  },
  {
    name: "project",
    usage: "diff",
    summary: "show what has changed in the project",
    run({ changes }, _, args) {
      if (args.trim().toLowerCase() !== "diff")
        throw new Refusal(
          "The page has /project diff alone. Bringing a project in or home needs hackhouse in a terminal.",
        );
      changes.showProject();
    },
  },
  {
    name: "sbx",
    usage: "get PATH",
    summary: "download a file or folder of the sandbox",
    run({ room }, page, args) {
      const [word, rest] = splitWord(args);
      const path = unquoted(rest);

      if (word.toLowerCase() !== "get" || !path)
        throw new Refusal(
          "The page has /sbx get PATH alone. The rest of /sbx needs hackhouse in a terminal; /invite shows how to join from one.",
        );
      getCopy(room, path, (name, content) => page.save(name, content));
    },
  },
  {
    name: "drive",
    run: (_, page) => page.drive(),
  },
  {
    name: "shell",
    forms: ["new", "close", "beside"],
    run({ shellRequests }, page, args) {
      const list = shellRequests.command(args);
      if (list) page.print(list);
    },
  },
  {
    name: "follow",
    run: ({ shellRequests }, _, args) => shellRequests.follow(args.trim()),
  },
  {
    name: "size",
    run: ({ shellRequests }, _, args) => shellRequests.resize(args.trim()),
  },
  {
    name: "type",
    summary: "send keys; \\n is Enter, \\x03 Ctrl-C",
    run({ shell }, _, args) {
      if (!args) throw new Refusal("Usage: /type TEXT");
      shell.type(unescapeKeys(args));
    },
  },
  {
    name: "screen",
    run({ room }, page, args) {
      room.needSandbox();
      if (args.trim().toLowerCase() === "all") page.showScrollback();
      else page.print(page.screenText());
    },
  },
  {
    name: "desktop",
    usage: "",
    summary: "show the sandbox's desktop",
    run({ tunnels }, page) {
      tunnels.needDesktop();
      page.showDesktop();
    },
  },
  {
    name: "send",
    usage: "NAME",
    summary: "pick files for one member",
    run({ room }, page, args) {
      const [name] = splitWord(args);
      if (!name) throw new Refusal("Usage: /send NAME");
      page.pickFiles(room.roster.need(name));
    },
  },
  {
    name: "sendroom",
    usage: "",
    summary: "pick files for everyone, newcomers too",
    run: (_, page) => page.pickFiles(),
  },
  {
    name: "accept",
    summary: "take an offer, as a download",
    run: (client, _, args) => answerOffers(client, args, true),
  },
  {
    name: "reject",
    run: (client, _, args) => answerOffers(client, args, false),
  },
  {
    name: "cancel",
    run: (client, _, args) => cancelTransfers(client, args),
  },
  {
    name: "transfers",
    run: (client, page) => page.print(describeTransfers(client)),
  },
  {
    name: "theme",
    run(_, page, args) {
      const word = args.trim();
      const theme = THEMES.find((name) => name === word.toLowerCase());

      if (theme) page.setTheme(theme);
      else if (!word) page.print(`Themes: ${THEMES.join(", ")}`);
      else throw new Refusal(`There is no theme '${word}'; the page has ${THEMES.join(", ")}.`);
    },
  },
  {
    name: "pin",
    run: ({ pins }, _, args) => pins.add(args),
  },
  {
    name: "pins",
    run: ({ pins }, page) =>
      page.print(pins.text || "Nothing is pinned; /pin TEXT keeps a line for everyone."),
  },
  {
    name: "unpin",
    run: ({ pins }, _, args) => pins.remove(args.trim()),
  },
  {
    name: "export",
    usage: "",
    summary: "save the pins and the chat as a text file",
    run: (_, page) => page.saveConversation(),
  },
  {
    name: "clear",
    run: (_, page) => page.clear(),
  },
  {
    name: "quit",
    usage: "[now]",
    summary: "leave the room",
    run({ connection }, page, args) {
      if (args.trim().toLowerCase() === "now") connection.leave();
      else page.leave();
    },
  },
];

export function runLine(client: Client, page: Page, typed: string): void {
  // A stray blank must not make a secret public.
  const line = typed.replace(/^\s+(?=\/msg\s)/i, "");
  if (!line.startsWith("/") || line.startsWith("//")) {
    client.room.chat.say(line.replace(/^\//, ""));
    return;
  }
  const [, word = "", args = ""] = /^\/(\S*)\s?(.*)$/s.exec(line) ?? [];
  commandNamed(word).run(client, page, args);
}

/** The words that could finish a command, or a name within one. */
export function completions({ room, watching }: Client, line: string): string[] {
  const [start = "", ...more] = line.split(" ").reverse();
  if (!line.startsWith("/") || !start) return [];
  const named = more.at(-1) === "/shell" ? watching.shells : room.roster.present();
  const words = more.length
    ? named.map(({ name }) => name)
    : COMMANDS.map((command) => `/${command.name}`);
  if (words.includes(start)) return [start];
  return words.filter((word) => fold(word).startsWith(fold(start)));
}
