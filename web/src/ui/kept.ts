// What a tab keeps across a reload: the conversation, the draft, and where the keys went.
import type { Spot } from "../features/watching";
import type { ChatLine } from "../room/chat";
import type { Membership } from "../room/room";
import type { Id } from "../wire/keys";

const LINES_MAX = 2000;
/** Well inside the 5 million that browsers allow a tab, even where JSON doubles it. */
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

export class Kept {
  lines: Said[] = [];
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
    let room = CHARACTERS_MAX;
    this.lines = [said, ...this.lines.reverse()]
      .filter((line, age) => (room -= line.text.length) >= 0 && age < LINES_MAX)
      .reverse();
    return said;
  }
}
