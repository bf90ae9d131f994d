// /shell, /follow and /size: choosing among the shells, and asking their owner to change them.
import { cleanLine, Refusal, splitWord } from "../base/text";
import { Timer } from "../base/timer";
import type { ShellEntry } from "../room/custody";
import type { Room } from "../room/room";
import type { Shell } from "./shell";
import type { Watching } from "./watching";

const ANSWER_PATIENCE_MS = 10_000;
const NAME_SENT_MAX = 256;

export class ShellRequests {
  /** What to do with each answer that is still to come, oldest first. */
  private awaited: ((shell: number) => void)[] = [];
  private hasTyped = false;
  private readonly patience = new Timer(() => {
    if (this.awaited.splice(0).length)
      this.room.complain("The sandbox's owner has not answered; /shell shows what there is.");
  });

  constructor(
    private readonly room: Room,
    private readonly watching: Watching,
    shell: Shell,
  ) {
    shell.onTyping.listen(() => (this.hasTyped = true));
    room.handle("shell_news", (_, { frame: { fields, bytes } }) => {
      const granted = fields.text("op") === "answer" && this.awaited.shift();
      if (granted && bytes.length) room.complain(cleanLine(bytes));
      else if (granted) granted(fields.integer("shell"));
    });
  }

  /** Returns what there is to print. */
  command(args: string): string | undefined {
    const { watching } = this;
    const [word, rest] = splitWord(args);
    const [name, extra] = splitWord(rest);
    const form = word.toLowerCase();

    this.room.needSandbox();
    if (form === "show") throw new Refusal("/shell show is for the sandbox's owner.");
    if (!form || form === "all")
      return watching.shells.map((shell) => this.describe(shell)).join("\n");
    if (form === "new" && !extra) this.open(name);
    else if (form === "close" && name) this.ask({ op: "close", shell: watching.need(name).number });
    else if (form === "beside") watching.putBeside(name ? watching.need(name).number : undefined);
    else if (!rest && form !== "close") watching.choose(watching.need(word).number);
    else throw new Refusal("Usage: /shell [NAME], new [NAME], close NAME or beside [NAME]");
    return undefined;
  }

  open(name = ""): void {
    this.hasTyped = false;
    // A line that was begun meanwhile was begun in the old shell.
    this.ask({ op: "open", name: name.slice(0, NAME_SENT_MAX) || undefined }, (shell) =>
      this.watching.choose(shell, !this.hasTyped),
    );
  }

  follow(name: string): void {
    const { room } = this;
    const member = name ? room.roster.need(name) : undefined;

    room.needSandbox();
    if (member === room.self) throw new Refusal("You cannot follow yourself; name another member.");
    this.watching.follow(member);
    room.notify(
      `You follow ${member ? `${member.name} from shell to shell, until you choose one` : "nobody"}`,
    );
  }

  resize(word: string): void {
    const [, rule, cols, rows] =
      /^(?:(owner|fit)|(\d{1,9})x(\d{1,9}))$/.exec(word.toLowerCase()) ?? [];
    const { front } = this.watching;
    const size = rule ? { size: rule } : { size: "fixed", cols: Number(cols), rows: Number(rows) };
    const outcomes: Record<string, string> = {
      owner: "follows the owner's window",
      fit: "fits its smallest watcher",
    };

    if (!rule && !cols) throw new Refusal("Usage: /size COLSxROWS|owner|fit");
    this.ask({ op: "size", shell: front, ...size }, () => {
      const name = this.watching.entry(front)?.name ?? "";
      this.room.notify(`The shell ${name} now ${outcomes[size.size] ?? "keeps that size"}`);
    });
  }

  private describe({ number, name, of, hasExited }: ShellEntry): string {
    const { watching, room } = this;
    const people = watching.peopleIn(number);
    const names = [
      ...people.watching.map((member) => member.name),
      ...people.typing.map((member) => `${member.name} (typing)`),
    ];
    const facts = [
      `${number === watching.front ? ">" : " "} ${name}`,
      of && `${room.roster.nameOf(of)}'s own`,
      hasExited && "exited",
      watching.hasUnseenOutput(number) && "new output",
    ];
    return (
      facts.filter(Boolean).join(", ") + (names.length ? `: watched by ${names.join(", ")}` : "")
    );
  }

  private ask(request: object, granted: (shell: number) => void = () => undefined): void {
    const { id, owner, hasOneShellOnly } = this.room.needSandbox();

    if (hasOneShellOnly) throw new Refusal(`That needs a newer hackhouse than ${owner.name}'s.`);
    this.room.sendOrRefuse(owner, { kind: "shell_request", fields: { ...request, sandbox: id } });
    this.awaited.push(granted);
    this.patience.start(ANSWER_PATIENCE_MS);
  }
}
