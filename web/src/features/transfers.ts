// Offers and transfers in both directions, as /accept, /reject, /cancel and /transfers name them.
import { Refusal, sizeText } from "../base/text";
import type { Member, Roster } from "../room/roster";
import type { Client } from "./client";
import { isOpen } from "./uploads";

const CHOICES_MAX = 4;

export interface Named {
  name: string;
  peer: Member;
}

export const unquoted = (typed: string) => typed.trim().replace(/^(["'])(.*)\1$/s, "$2");

/**
 * What a word means among these, which come oldest first: the newest that has it as its file, its
 * member or "FILE from MEMBER". "all" means every one.
 */
export function meant<T extends Named>(roster: Roster, typed: string, among: T[]): T[] {
  const word = unquoted(typed);
  const isPeer = (name: string, peer: Member) => name === peer.name || roster.lookUp(name) === peer;
  const found = among.filter(
    ({ name, peer }) =>
      word === name ||
      isPeer(word.startsWith(`${name} from `) ? word.slice(`${name} from `.length) : word, peer),
  );

  if (word === "all") return among;
  if (!word) return among.slice(-1);
  if (found.some(({ peer }) => peer !== found[0]?.peer)) {
    const choices = found
      .slice(-CHOICES_MAX)
      .map(({ name, peer }) => `'${name} from ${peer.name}'`);
    throw new Refusal(`'${word}' could mean more than one; say ${choices.join(" or ")}.`);
  }
  return found.slice(-1);
}

export function answerOffers({ room, downloads }: Client, word: string, accept: boolean): void {
  const offers = downloads.waiting.map((offer) => ({ offer, name: offer.name, peer: offer.from }));
  const chosen = meant(room.roster, word, offers);

  if (!offers.length) throw new Refusal("No offer is waiting.");
  if (!chosen.length)
    throw new Refusal(`No offer has the name or sender '${word.trim()}'; /transfers lists them.`);
  for (const { offer } of chosen) downloads[accept ? "accept" : "reject"](offer);
}

function underWay({ downloads, uploads }: Client) {
  const incoming = downloads.open.map((download) => ({
    ...download,
    peer: download.from,
    way: "from",
    cancel: () => downloads.reject(download),
  }));
  const outgoing = uploads.open.flatMap((upload) =>
    [...upload.recipients]
      .filter(([, recipient]) => isOpen(recipient))
      .map(([peer, recipient]) => ({
        ...recipient,
        name: upload.file.name,
        size: upload.file.size,
        at: upload.at,
        peer,
        way: "to",
        cancel: () => uploads.withdrawFrom(upload, peer),
      })),
  );
  return [...incoming, ...outgoing].sort((a, b) => a.at - b.at);
}

export function cancelTransfers(client: Client, word: string): void {
  const started = underWay(client).filter(({ state }) => state !== "offered");
  const chosen = meant(client.room.roster, word, started);
  const standing = client.uploads.open.filter(({ stands }) => stands);
  const name = unquoted(word);
  const ended = name
    ? standing.filter(({ file }) => name === "all" || name === file.name)
    : standing.slice(chosen.length ? standing.length : -1);

  if (!chosen.length && !ended.length)
    throw new Refusal("There is no such transfer; /transfers lists them.");
  for (const { cancel } of chosen) cancel();
  for (const upload of ended) client.uploads.endStanding(upload);
}

export function describeTransfers(client: Client): string {
  const lines = underWay(client).map(
    ({ name, way, peer, done, size, state, paused }) =>
      `${name} ${way} ${peer.name}: ${sizeText(done)} of ${sizeText(size)}, ${paused ? "paused" : state}`,
  );
  const standing = client.uploads.open.flatMap(({ stands, file }) =>
    stands ? [`${file.name}: offered to newcomers`] : [],
  );
  return [...lines.reverse(), ...standing].join("\n") || "No transfers.";
}
