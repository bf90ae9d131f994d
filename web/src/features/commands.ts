// The slash commands of the page. One table drives dispatch, /help and completion.
import { concat, utf8 } from "../base/bytes";
import { fold, Refusal, splitWord } from "../base/text";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import { terminalInvite, webLink } from "../wire/invite";
import type { Client } from "./client";
import type { Download } from "./downloads";

/** What a command needs of the page around it. */
export interface Page {
  /** Text in columns, for this user alone. */
  print(text: string): void;
  list(rows: [term: string, meaning: string][]): void;
  clear(): void;
  screenText(): string;
  drive(): void;
  showDesktop(): void;
  pickFiles(to?: Member): void;
  switchTheme(): void;
}

interface Command {
  name: string;
  usage?: string;
  summary: string;
  run(client: Client, page: Page, args: string): void;
}

/** These need a machine of one's own, or to have opened the room. */
const TERMINAL_ONLY =
  "sbx grant revoke sudo unsudo panic kick record publish forward layout pw".split(" ");

export function rolesOf({ custody, envelope, self }: Room, member: Member): string[] {
  const isOwner = member === custody.sandbox?.owner;
  const roles = {
    you: member === self,
    host: member.id === envelope.invite.founder,
    agent: member.agent,
    owner: isOwner,
    drive: !isOwner && custody.hasDrive(member),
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

function oldestOffer({ downloads }: Client): Download {
  const [offer] = downloads.waiting;
  if (!offer) throw new Refusal("No file is on offer.");
  return offer;
}

const synopsis = ({ name, usage }: Command) => `/${name}${usage ? ` ${usage}` : ""}`;

function help(name: string): [string, string][] {
  const row = (command: Command): [string, string] => [synopsis(command), command.summary];
  if (name) return [row(commandNamed(name.replace(/^\//, "")))];
  return [...COMMANDS.map(row), ["//text", "send a line that starts with a slash"]];
}

function commandNamed(word: string): Command {
  const name = word.toLowerCase();
  const command = COMMANDS.find((row) => row.name === name);

  if (command) return command;
  throw new Refusal(
    TERMINAL_ONLY.includes(name)
      ? `/${name} needs hackhouse in a terminal; /invite shows how to join from one.`
      : `There is no /${word}; /help lists the commands, and //text sends a slash.`,
  );
}

const COMMANDS: Command[] = [
  {
    name: "help",
    usage: "[COMMAND]",
    summary: "list the commands",
    run: (_, page, args) => page.list(help(args.trim())),
  },
  {
    name: "who",
    summary: "list the members",
    run({ room }, page) {
      const row = (member: Member) => [member.name, ...rolesOf(room, member)].join("  ");
      page.print(room.roster.present().map(row).join("\n"));
    },
  },
  {
    name: "msg",
    usage: "NAME TEXT",
    summary: "say something to one member alone",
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
    run: ({ room }, page, args) =>
      page.print((args.trim() ? webLink : terminalInvite)(room.envelope.invite)),
  },
  {
    name: "ai",
    usage: "[NAME] QUESTION|!TASK",
    summary: "also confirm, refuse, cancel, diff, undo, new, usage, models, list",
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
    name: "drive",
    summary: "type in the shell, or ask to (F2)",
    run: (_, page) => page.drive(),
  },
  {
    name: "type",
    usage: "TEXT",
    summary: "send keys; \\n is Enter, \\x03 Ctrl-C",
    run({ shell }, _, args) {
      if (!args) throw new Refusal("Usage: /type TEXT");
      shell.type(unescapeKeys(args));
    },
  },
  {
    name: "screen",
    summary: "print the shared screen as text",
    run({ room }, page) {
      room.needSandbox();
      page.print(page.screenText());
    },
  },
  {
    name: "desktop",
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
    summary: "pick files for everyone",
    run: (_, page) => page.pickFiles(),
  },
  {
    name: "accept",
    summary: "take the oldest offer",
    run: (client) => client.downloads.accept(oldestOffer(client)),
  },
  {
    name: "reject",
    summary: "decline the oldest offer",
    run: (client) => client.downloads.reject(oldestOffer(client)),
  },
  {
    name: "theme",
    summary: "switch between light and dark",
    run: (_, page) => page.switchTheme(),
  },
  {
    name: "clear",
    summary: "empty your view of the chat",
    run: (_, page) => page.clear(),
  },
  {
    name: "quit",
    summary: "leave the room",
    run: ({ connection }) => connection.leave(),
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
export function completions(room: Room, line: string): string[] {
  const [start = "", ...more] = line.split(" ").reverse();
  if (!line.startsWith("/") || !start) return [];
  const words = more.length
    ? room.roster.present().map((member) => member.name)
    : COMMANDS.map((command) => `/${command.name}`);
  return words.filter((word) => fold(word).startsWith(fold(start)));
}
