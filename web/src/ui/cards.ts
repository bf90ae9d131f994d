// Entries in the chat that change, and that can be answered: transfers and confirmations.
import { sizeText } from "../base/text";
import type { Client } from "../features/client";
import type { Download } from "../features/downloads";
import type { Held, Tasks } from "../features/tasks";
import { isOpen, type Recipient, type Upload } from "../features/uploads";
import { button, element, saveFile, setText } from "./dom";
import type { CardHead } from "./kept";
import type { Log } from "./log";

/** The browser reads a saved file from its URL for a while after the click. */
export const SAVED_FILE_KEPT_MS = 10 * 60_000;
/** Drawing the progress of every chunk would cost more than receiving it. */
const PROGRESS_MS = 500;

type Actions = Record<string, () => void>;

function headOf({ title, size, commands, reason = "" }: CardHead): HTMLElement[] {
  const top = element("p", "title", element("bdi", "", title));

  if (size !== undefined) top.append(element("span", "note", ` ${sizeText(size)}`));
  if (commands === undefined) return [top];
  return [top, element("pre", "", commands), element("p", "status", reason)];
}

class Card {
  private readonly status = element("p", "status");
  private readonly progress = element("progress", "");
  private readonly buttons = element("div", "actions");
  private labels = "";
  private shownAt = 0;
  readonly root: HTMLElement;

  constructor(head: CardHead) {
    this.progress.ariaLabel = "Progress";
    this.root = element("div", "card", ...headOf(head), this.status, this.progress, this.buttons);
    this.root.tabIndex = -1;
    // The second click of a double one would land on whatever the first has put there.
    this.root.addEventListener(
      "click",
      (event) => {
        if (event.detail > 1) event.stopPropagation();
      },
      true,
    );
  }

  /** Of two actions, the first is the main one. */
  show(status: string, actions: Actions = {}, fraction?: number): void {
    const entries = Object.entries(actions);
    const labels = Object.keys(actions).join();
    const isSame = labels === this.labels && status === this.status.textContent;

    if (isSame && performance.now() - this.shownAt < PROGRESS_MS) return;
    this.shownAt = performance.now();
    setText(this.status, status);
    this.progress.hidden = fraction === undefined;
    this.progress.value = fraction ?? 0;
    if (labels === this.labels) return;
    this.labels = labels;
    if (this.buttons.contains(document.activeElement)) this.root.focus({ preventScroll: true });
    this.buttons.replaceChildren(
      ...entries.map(([label, act], at) => button(label, !at && entries[1] ? "primary" : "", act)),
    );
  }
}

const VERBS = {
  waiting: "Offered to",
  sending: "Sending to",
  sent: "Sent to",
  failed: "Not sent to",
};

/** A line for each outcome, with everyone who has it. */
function outcomes(recipients: Upload["recipients"]): string {
  const lines = new Map<string, { recipient: Recipient; names: string[] }>();

  for (const [member, recipient] of recipients) {
    const key = JSON.stringify([recipient.state, recipient.reason, Boolean(recipient.paused)]);
    lines.set(key, { recipient, names: [...(lines.get(key)?.names ?? []), member.name] });
  }
  return [...lines.values()]
    .map(({ recipient: { state, reason, paused }, names }) => {
      const verb = paused ? "Paused, waiting for" : VERBS[state];
      return `${verb} ${names.join(", ")}${reason ? `: ${reason}` : ""}`;
    })
    .join("\n");
}

export class Cards {
  private readonly cards = new WeakMap<object, Card>();

  constructor(
    private readonly client: Client,
    private readonly log: Log,
    private readonly attempt: (action: () => void) => void,
  ) {
    client.downloads.onChanged.listen((download) => this.showDownload(download));
    client.downloads.onReceived.listen((download, blob) => this.save(download, blob));
    client.uploads.onChanged.listen((upload) => this.showUpload(upload));
    client.tasks.onHeld.listen((held) => this.showHeld(held));
  }

  restore(head: CardHead, status: string): void {
    this.show(head, { head, reloaded: status }, status);
  }

  /** `reloaded` is its status after a reload; a card that would be sent again has none. */
  private show(
    subject: object,
    { head, reloaded }: { head: CardHead; reloaded?: string },
    ...state: Parameters<Card["show"]>
  ): void {
    const known = this.cards.get(subject);
    const card = known ?? new Card(head);

    card.show(...state);
    this.cards.set(subject, card);
    if (!known) this.log.add(card.root);
    this.log.keepAs(card.root, reloaded ? { card: head, status: reloaded } : undefined);
  }

  private showDownload(download: Download): void {
    const { downloads } = this.client;
    const { from, name, size, state, done, paused, reason = "" } = download;
    const head = { title: name, size };
    const pause = paused ? `Paused, waiting for ${from.name}` : undefined;
    const accept = () => downloads.accept(download);
    const reject = () => downloads.reject(download);

    if (state === "offered")
      this.show(download, { head }, pause ?? `${from.name} offers this`, {
        Accept: accept,
        Decline: reject,
      });
    else if (state === "receiving")
      this.show(
        download,
        { head, reloaded: "Interrupted by a reload" },
        pause ?? `Receiving from ${from.name}`,
        { Cancel: reject },
        done / (size || 1),
      );
    else {
      const status = {
        received: `Received from ${from.name}`,
        declined: "Declined",
        failed: `Not received: ${reason}`,
      }[state];
      this.show(download, { head, reloaded: status }, status);
    }
  }

  private save(download: Download, blob: Blob): void {
    const card = this.cards.get(download);
    const status = `Received from ${download.from.name}`;
    const link = saveFile(download.name, blob);

    // A browser may block a download that no click led to.
    card?.show(status, { "Save again": () => link.click() });
    setTimeout(() => {
      URL.revokeObjectURL(link.href);
      card?.show(status);
    }, SAVED_FILE_KEPT_MS);
  }

  private showUpload(upload: Upload): void {
    const { file, recipients, sha256, stands } = upload;
    const all = [...recipients.values()];
    const sending = all.filter(({ state }) => state === "sending");
    const isLive = stands || all.some(isOpen);
    const later = stands ? "\nNewcomers are offered it too" : "";
    const ended = outcomes(new Map([...recipients].filter(([, one]) => !isOpen(one))));

    this.show(
      upload,
      {
        head: { title: file.name, size: file.size },
        reloaded: isLive ? `${ended}\nA reload ended the offer`.trim() : ended,
      },
      isLive && !sha256 ? "Reading…" : outcomes(recipients) + later,
      isLive ? { Withdraw: () => this.client.uploads.withdraw(upload) } : {},
      sending.length ? Math.min(...sending.map(({ done }) => done)) / (file.size || 1) : undefined,
    );
  }

  private showHeld(held: Held): void {
    const { tasks, room } = this.client;
    const { agent, commands, reason, state, outcome } = held;
    const head = { title: `${agent.name} wants to run this`, commands, reason };
    const about = { head, reloaded: state === "running" ? "Answered" : outcome };
    const answer = (op: Parameters<Tasks["answer"]>[1]) => () =>
      this.attempt(() => tasks.answer(held, op));
    const actions = {
      "Run it": answer("confirm"),
      ...(held.canRefuse && { "Skip it": answer("refuse") }),
      "Cancel the task": answer("cancel"),
    };
    const status = {
      waiting: `Waiting for ${room.roster.nameOf(held.asker)} or the owner`,
      answered: "Your answer is on its way",
      running: "Answered; the task goes on",
      ended: outcome ?? "",
    };

    if (state === "waiting" && tasks.mayConfirm(held)) this.show(held, about, "", actions);
    else this.show(held, about, status[state]);
  }
}
