// The roster, with a way to write or send files to each person.
import { rolesOf } from "../features/commands";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import { button, element, nameTag, part, setText } from "./dom";

export interface PeopleHooks {
  write(to: Member): void;
  sendFiles(to: Member): void;
}

function rowOf(room: Room, member: Member, hooks: PeopleHooks): HTMLElement {
  const roles = rolesOf(room, member).map((role) => element("span", `role ${role}`, ` ${role}`));
  const actions = element("span", "actions");
  const offer = (text: string, label: string, action: () => void) => {
    actions.appendChild(button(text, "quiet", action)).ariaLabel = `${label} ${member.name}`;
  };

  if (member.agent) {
    offer("Ask", "Ask", () => hooks.write(member));
  } else if (member !== room.self) {
    offer("Message", "Message", () => hooks.write(member));
    offer("File", "Send a file to", () => hooks.sendFiles(member));
  }
  return element("li", "", nameTag(member), ...roles, actions);
}

export function showPeople(room: Room, hooks: PeopleHooks): void {
  let shown = "";

  room.onChanged.listen(() => {
    const members = room.roster.present();
    const summary = JSON.stringify(members.map((m) => [m.id, m.name, rolesOf(room, m)]));

    // Drawing it again would take the focus from a button in it.
    if (summary === shown) return;
    shown = summary;
    part("members").replaceChildren(...members.map((member) => rowOf(room, member, hooks)));
    for (const id of ["people-count", "people-badge"]) setText(part(id), String(members.length));
  });
}
