// One guest's presence: a room, its connection, and the features attached to it.
import { Connection } from "../room/connection";
import { Room } from "../room/room";
import type { Invite } from "../wire/invite";
import type { Identity } from "../wire/keys";
import { Addresses } from "./addresses";
import { Agents } from "./agents";
import { Changes } from "./changes";
import { Downloads } from "./downloads";
import { Programs } from "./programs";
import { Pins } from "./pins";
import { Shell } from "./shell";
import { ShellRequests } from "./shell-requests";
import { Tasks } from "./tasks";
import { Tunnels } from "./tunnels";
import { Uploads } from "./uploads";
import { Watching } from "./watching";

export class Client {
  readonly room: Room;
  readonly connection: Connection;
  readonly addresses: Addresses;
  readonly watching: Watching;
  readonly shell: Shell;
  readonly shellRequests: ShellRequests;
  readonly pins: Pins;
  readonly programs: Programs;
  readonly tunnels: Tunnels;
  readonly uploads: Uploads;
  readonly downloads: Downloads;
  readonly changes: Changes;
  readonly tasks: Tasks;
  readonly agents: Agents;

  constructor(invite: Invite, identity: Identity, name: string) {
    const room = (this.room = new Room(invite, identity, name));

    this.connection = new Connection(room);
    this.addresses = new Addresses(room);
    this.watching = new Watching(room);
    this.shell = new Shell(room, this.watching);
    this.shellRequests = new ShellRequests(room, this.watching, this.shell);
    this.pins = new Pins(room);
    this.programs = new Programs(room, this.shell);
    this.tunnels = new Tunnels(room);
    this.uploads = new Uploads(room);
    this.downloads = new Downloads(room);
    this.changes = new Changes(room);
    this.tasks = new Tasks(room);
    this.agents = new Agents(room, this.changes, this.tasks);
    this.connection.onEnded.listen(() => {
      for (const feature of [this.uploads, this.downloads, this.tasks]) feature.abandon();
    });
    room.handle("file", (from, { frame }) => {
      this.uploads.takeAnswer(from, frame);
      this.downloads.takeFromSender(from, frame);
    });
  }

  /** What would be lost if this page left now. */
  get unfinished(): string[] {
    const unsent = this.room.chat.unsent.length;

    return [
      ...(unsent ? [`${unsent} unsent message${unsent === 1 ? "" : "s"}`] : []),
      ...this.uploads.underWay.map(({ file }) => `the sending of ${file.name}`),
      ...this.downloads.open.flatMap(({ state, name }) =>
        state === "receiving" ? [`the download of ${name}`] : [],
      ),
    ];
  }
}
