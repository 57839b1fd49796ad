// The limiters that runs share. Each is a text that only the component reads.

/** Beyond this, the one that has been unchanged for longest is dropped. */
const MOST_KEPT = 10_000;

export class Limits {
  #texts = new Map<string, string>();

  /** `order` is `NAME/OLD/NEW`. Gives the text under that name, and replaces it if it is the old one. */
  swap(order: string, scope = ""): string {
    const [name, old, replacement] = order.split("/") as [string, string, string];
    const key = `${name}/${scope}`;
    const found = this.#texts.get(key) ?? "";
    if (found === old && old !== replacement) {
      this.#texts.delete(key);
      this.#texts.set(key, replacement);
    }
    if (this.#texts.size > MOST_KEPT) this.#texts.delete(this.#texts.keys().next().value!);
    return found;
  }
}

export const processLimits = new Limits();
