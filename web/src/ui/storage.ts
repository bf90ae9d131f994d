// Web storage, for a page that works without it: a browser may forbid it, or have no room.

type Area = "localStorage" | "sessionStorage";

export function recall(area: Area, key: string): string | undefined {
  try {
    return window[area].getItem(`hackhouse.${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

/** With no value, forgets it. */
export function store(area: Area, key: string, value?: string): void {
  try {
    if (value === undefined) window[area].removeItem(`hackhouse.${key}`);
    else window[area].setItem(`hackhouse.${key}`, value);
  } catch {
    // The next load starts afresh.
  }
}
