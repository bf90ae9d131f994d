// Who may send each kind of frame, judged by its authenticated sender alone.
import { Fields, type Frame, type Kind, type OutgoingFrame } from "../wire/frame";
import type { Id } from "../wire/keys";
import type { Member } from "./roster";

type Right = "anyone" | "founder" | "owner" | "agent" | "nobody";

/** A page owns no sandbox and is no agent, so what is meant for those is from nobody. */
const RIGHTS: Record<Kind, Right> = {
  chat: "anyone",
  kicked: "founder",
  earlier: "nobody",
  knock: "nobody",
  answer: "founder",
  members: "founder",
  bye: "anyone",
  notice: "anyone",
  private: "anyone",
  private_ack: "anyone",
  move: "founder",
  moved: "nobody",
  stream: "anyone",
  addresses: "founder",
  status: "anyone",
  ruling: "founder",
  paint: "owner",
  beat: "owner",
  screen_request: "nobody",
  screen: "owner",
  keys: "nobody",
  drive_request: "nobody",
  refusal: "owner",
  services: "owner",
  shell_keys: "nobody",
  shell_paint: "owner",
  shell_update: "owner",
  shell_uses: "owner",
  pins: "anyone",
  shell_request: "nobody",
  shell_news: "owner",
  typing: "agent",
  preview: "agent",
  ask: "nobody",
  task_request: "nobody",
  task: "owner",
  offer: "anyone",
  file: "anyone",
};

const SPEECH: Kind[] = [
  "chat",
  "notice",
  "private",
  "ask",
  "offer",
  "typing",
  "preview",
  "drive_request",
  "pins",
];

/** What counts for nothing from a member who is muted, or may only watch. */
export function isSpeech({ kind, fields }: Frame | OutgoingFrame): boolean {
  const op = fields instanceof Fields ? fields.text("op") : fields?.op;
  return (
    SPEECH.includes(kind) ||
    (kind === "task_request" && op === "start") ||
    (kind === "file" && op === "offer")
  );
}

export function maySend(from: Member, kind: Kind, founder: Id, owner: Member | undefined): boolean {
  const holds: Record<Right, boolean> = {
    anyone: true,
    founder: from.id === founder,
    owner: from === owner,
    agent: from.agent,
    nobody: false,
  };
  return !from.excluded && holds[RIGHTS[kind]];
}
