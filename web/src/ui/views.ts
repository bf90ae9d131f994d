// Which parts of the page are in view. A wide window shows the chat beside the sandbox, and a
// narrow one a single part at a time.
import type { Client } from "../features/client";
import { Desktop } from "./desktop";
import { part, setText } from "./dom";

const VIEWS = ["chat", "shell", "desktop", "people"] as const;
type View = (typeof VIEWS)[number];

export class Views {
  private readonly wide = matchMedia("(min-width: 900px)");
  readonly desktop: Desktop;
  private view: View = "chat";
  private staged: "shell" | "desktop" = "shell";
  private unread = 0;
  private hasEnded = false;

  constructor(private readonly client: Client) {
    const update = () => this.update();

    this.desktop = new Desktop(client);
    for (const view of VIEWS) part(`view-${view}`).onclick = () => this.show(view);
    client.room.onChanged.listen(update);
    client.tunnels.onChanged.listen(update);
    client.connection.onEnded.listen(() => {
      this.hasEnded = true;
      update();
    });
    this.wide.addEventListener("change", update);
    document.addEventListener("visibilitychange", update);
  }

  get showsChat(): boolean {
    return this.wide.matches || this.view === "chat";
  }

  get showsDesktop(): boolean {
    return !part("desktop").hidden;
  }

  show(view: View): void {
    this.view = view;
    if (view === "shell" || view === "desktop") this.staged = view;
    this.update();
  }

  countUnread(): void {
    if (this.showsChat && !document.hidden) return;
    this.unread++;
    this.update();
  }

  private update(): void {
    const hasSandbox = !this.hasEnded && this.client.room.custody.sandbox !== undefined;
    const hasDesktop = !this.hasEnded && this.client.tunnels.hasDesktop;
    const exists = { chat: true, shell: hasSandbox, desktop: hasDesktop, people: !this.hasEnded };
    const isWide = this.wide.matches;

    if (!exists[this.view]) this.view = "chat";
    if (!hasDesktop) this.staged = "shell";
    for (const view of VIEWS) {
      const isBeside = view === "chat" || view === "people" || view === this.staged;
      const isShown = exists[view] && (isWide ? isBeside : view === this.view);
      part(view).hidden = !isShown;
      part(`view-${view}`).hidden = !exists[view];
      part(`view-${view}`).ariaPressed = String(isShown);
    }
    part("stage").hidden = part("shell").hidden && !this.showsDesktop;
    this.desktop.setInView(this.showsDesktop);

    if (this.showsChat && !document.hidden) this.unread = 0;
    setText(part("unread"), this.unread ? String(this.unread) : "");
    document.title = this.unread ? `(${this.unread}) hackhouse` : "hackhouse";
  }
}
