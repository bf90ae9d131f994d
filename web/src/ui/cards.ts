// Entries in the chat that change, and that can be answered: transfers and confirmations.
import { sizeText } from "../base/text";
import type { Client } from "../features/client";
import type { Download } from "../features/downloads";
import type { Held, Tasks } from "../features/tasks";
import { isOpen, type Recipient, type Upload } from "../features/uploads";
import { button, element, saveFile, setText } from "./dom";
import type { Log } from "./log";

/** The browser reads a saved file from its URL for a while after the click. */
const SAVED_FILE_KEPT_MS = 10 * 60_000;
/** Drawing the progress of every chunk would cost more than receiving it. */
const PROGRESS_MS = 500;

type Actions = Record<string, () => void>;

class Card {
  private readonly status = element("p", "status");
  private readonly progress = element("progress", "");
  private readonly buttons = element("div", "actions");
  private labels = "";
  private shownAt = 0;
  readonly root: HTMLElement;

  constructor(...head: HTMLElement[]) {
    this.progress.ariaLabel = "Progress";
    this.root = element("div", "card", ...head, this.status, this.progress, this.buttons);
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

function fileTitle(name: string, size: number): HTMLElement {
  return element(
    "p",
    "title",
    element("bdi", "", name),
    element("span", "note", ` ${sizeText(size)}`),
  );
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

  private show(
    subject: object,
    head: () => HTMLElement[],
    ...state: Parameters<Card["show"]>
  ): void {
    const known = this.cards.get(subject);
    const card = known ?? new Card(...head());

    card.show(...state);
    this.cards.set(subject, card);
    if (!known) this.log.add(card.root);
  }

  private showDownload(download: Download): void {
    const { downloads } = this.client;
    const { from, name, size, state, done, paused, reason = "" } = download;
    const head = () => [fileTitle(name, size)];
    const pause = paused ? `Paused, waiting for ${from.name}` : undefined;
    const accept = () => downloads.accept(download);
    const reject = () => downloads.reject(download);

    if (state === "offered")
      this.show(download, head, pause ?? `${from.name} offers this`, {
        Accept: accept,
        Decline: reject,
      });
    else if (state === "receiving")
      this.show(
        download,
        head,
        pause ?? `Receiving from ${from.name}`,
        { Cancel: reject },
        done / (size || 1),
      );
    else if (state === "received") this.show(download, head, `Received from ${from.name}`);
    else this.show(download, head, state === "declined" ? "Declined" : `Not received: ${reason}`);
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

    this.show(
      upload,
      () => [fileTitle(file.name, file.size)],
      isLive && !sha256 ? "Reading…" : outcomes(recipients) + later,
      isLive ? { Withdraw: () => this.client.uploads.withdraw(upload) } : {},
      sending.length ? Math.min(...sending.map(({ done }) => done)) / (file.size || 1) : undefined,
    );
  }

  private showHeld(held: Held): void {
    const { tasks, room } = this.client;
    const head = () => [
      element("p", "title", `${held.agent.name} wants to run this`),
      element("pre", "", held.commands),
      element("p", "status", held.reason),
    ];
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
      ended: held.outcome ?? "",
    };

    if (held.state === "waiting" && tasks.mayConfirm(held)) this.show(held, head, "", actions);
    else this.show(held, head, status[held.state]);
  }
}
