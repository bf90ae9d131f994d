// The roster, with a way to write or send files to each person.
import { rolesOf } from "../features/commands";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import { button, element, nameTag, part, setText } from "./dom";

export interface PeopleHooks {
  write(to: Member): void;
  sendFiles(to: Member): void;
}

/** It lasts while its member is present, so that its buttons keep the focus. */
class Row {
  private readonly actions = element("span", "actions");
  private readonly labels = new Map<HTMLElement, string>();
  readonly root = element("li", "", this.actions);

  constructor(
    private readonly room: Room,
    private readonly member: Member,
    hooks: PeopleHooks,
  ) {
    if (member.agent) {
      this.offer("Ask", "Ask", () => hooks.write(member));
    } else if (member !== room.self) {
      this.offer("Message", "Message", () => hooks.write(member));
      this.offer("File", "Send a file to", () => hooks.sendFiles(member));
    }
  }

  update(): void {
    const { actions, member } = this;
    const roles = rolesOf(this.room, member).map((role) =>
      element("span", `role ${role}`, ` ${role}`),
    );
    const { key } = this.room.standingOf(member);

    if (key) roles.push(element("bdi", "note key", ` proved ${key}`));
    while (actions.previousSibling) actions.previousSibling.remove();
    actions.before(nameTag(member), ...roles);
    actions.hidden = !!this.room.silencedBy || !!member.card.isUnnamed;
    for (const [control, label] of this.labels) control.ariaLabel = `${label} ${member.name}`;
  }

  private offer(text: string, label: string, action: () => void): void {
    this.labels.set(this.actions.appendChild(button(text, "quiet", action)), label);
  }
}

export function showPeople(room: Room, hooks: PeopleHooks): void {
  const rows = new Map<Member, Row>();

  room.onChanged.listen(() => {
    for (const [member, row] of rows) {
      if (member.present) continue;
      row.root.remove();
      rows.delete(member);
    }
    for (const member of room.roster.present()) {
      const row = rows.get(member) ?? new Row(room, member, hooks);
      if (!rows.has(member)) part("members").append(row.root);
      rows.set(member, row);
      row.update();
    }
    for (const id of ["people-count", "people-badge"]) setText(part(id), String(rows.size));
  });
}
