// What a tab keeps across a reload: the conversation, the draft, and where the keys went.
import type { Changed } from "../features/tasks";
import type { Spot } from "../features/watching";
import type { ChatLine } from "../room/chat";
import type { Membership } from "../room/room";
import type { Id } from "../wire/keys";

/** Well inside the 5 million that browsers allow a tab. */
const CHARACTERS_MAX = 1_000_000;

/** A message, with no tie to a roster. */
export interface Said {
  from: { id: Id; name: string; agent: boolean };
  /** Set for a private message alone. */
  to?: string;
  text: string;
  /** In milliseconds since 1970. An older client's history has none. */
  at?: number;
}

/** What a card is about. */
export interface CardHead {
  title: string;
  size?: number;
  commands?: string;
  reason?: string;
}

/** Anything in the conversation that would not come again. */
export type Line =
  | Said
  | { notice: string; isError: boolean }
  | { failure: string; output: string }
  | { changed: Changed }
  | { card: CardHead; status: string };

export class Kept {
  lines: Line[] = [];
  draft = "";
  wasInShell = false;
  membership: Membership | undefined;
  spot: Spot | undefined;
  /** Each author's last number, since the relay sends its history again after a reload. */
  private heard: Record<Id, string> = {};

  constructor(saved = "{}") {
    Object.assign(this, JSON.parse(saved));
  }

  /** Undefined for history that this tab has had. */
  take({ from, to, text, at, number, history }: ChatLine): Said | undefined {
    const said = {
      from: { id: from.id, name: from.name, agent: from.agent },
      to: to?.name,
      text,
      at,
    };

    if (number !== undefined) {
      if (history && number <= BigInt(this.heard[from.id] ?? -1)) return undefined;
      this.heard[from.id] = String(number);
    }
    return said;
  }

  /** The newest that fit. */
  keepLines(lines: Line[]): void {
    let room = CHARACTERS_MAX;

    this.lines = [...lines]
      .reverse()
      .filter((line) => (room -= JSON.stringify(line).length) >= 0)
      .reverse();
  }
}
