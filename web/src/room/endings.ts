// Why this page is out of the room for good, in words.
import { RefusalCode } from "../wire/envelope";

export interface Ending {
  title: string;
  text: string;
  /** The label of a button that tries again, where that could help. */
  retry?: string;
  /** By the user's own choice, or by the founder's. */
  how?: "left" | "removed";
}

const retry = "Try again";

const STALE: Ending = {
  title: "This link is stale",
  text: "Its room has closed, or has moved to a new link. Ask the host for a new one.",
  retry,
};

export const UNREACHABLE: Ending = {
  title: "The relay cannot be reached",
  text: "The host may have left, or something on this network may block WebSockets.",
  retry,
};

/** `answer` is the founder's to a knock. */
export function turnedAway(answer: string, founder = "The host"): Ending {
  const another = `${founder} can give you another.`;
  const endings = new Map<string, Ending>([
    ["stale", STALE],
    ["used", { title: "This link has been used", text: `It was for one person. ${another}` }],
    ["expired", { title: "This link has expired", text: another }],
    ["withdrawn", { title: "This link has been withdrawn", text: another }],
    [
      "full",
      { title: "Too many are waiting", text: `${founder} has a long queue at the door.`, retry },
    ],
    [
      "removed",
      {
        title: "You were removed",
        text: `${founder} kicked you from the room. Only a new link lets you back in.`,
        how: "removed",
      },
    ],
  ]);
  return (
    endings.get(answer) ?? { title: "You were turned away", text: `${founder} did not let you in.` }
  );
}

export function refusedByRelay(code: RefusalCode, text: string, isAtDoor: boolean): Ending {
  const endings: Partial<Record<RefusalCode, Ending>> = {
    [RefusalCode.NoRoom]: isAtDoor
      ? { title: "Nobody is at the door", text: "The host is away, or this link is stale.", retry }
      : STALE,
    [RefusalCode.Replaced]: {
      title: "You are in the room in another tab",
      text: "One identity can be in a room only once, and the newer tab has it.",
      retry: "Use this tab",
    },
    [RefusalCode.Closed]: {
      title: "The room is closed",
      text: "The host has closed the room, or moved it. Ask for a new link.",
    },
  };
  return endings[code] ?? { title: "The relay refused", text: `It says: ${text}`, retry };
}

export function left(isGuarded: boolean): Ending {
  return {
    title: "You left the room",
    text: isGuarded
      ? "The link takes you to the door, as a new guest."
      : "The link lets you back in.",
    retry: "Join again",
    how: "left",
  };
}
