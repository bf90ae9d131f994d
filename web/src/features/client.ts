// One guest's presence: a room, its connection, and the features attached to it.
import { Connection } from "../room/connection";
import { Room } from "../room/room";
import type { Invite } from "../wire/invite";
import type { Identity } from "../wire/keys";
import { Agents } from "./agents";
import { Changes } from "./changes";
import { Downloads } from "./downloads";
import { Shell } from "./shell";
import { Tunnels } from "./tunnels";
import { Uploads } from "./uploads";

export class Client {
  readonly room: Room;
  readonly connection: Connection;
  readonly shell: Shell;
  readonly tunnels: Tunnels;
  readonly uploads: Uploads;
  readonly downloads: Downloads;
  readonly changes: Changes;
  readonly agents: Agents;

  constructor(invite: Invite, identity: Identity, name: string) {
    const room = (this.room = new Room(invite, identity, name));

    this.connection = new Connection(room);
    this.shell = new Shell(room);
    this.tunnels = new Tunnels(room);
    this.uploads = new Uploads(room);
    this.downloads = new Downloads(room);
    this.changes = new Changes(room);
    this.agents = new Agents(room, this.changes);
    room.handle("file", (from, { frame }) => {
      this.uploads.takeAnswer(from, frame);
      this.downloads.takeFromSender(from, frame);
    });
  }
}
