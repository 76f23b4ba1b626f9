// A map of bounded size that keeps its heaviest entries. An LRU cache would lose them all when too many keys take turns.

/** How many of the oldest entries are compared when one must go. */
const CANDIDATES = 8;

export class BoundedTable<Value> {
  /** How many entries have gone for lack of room. */
  dropped = 0;
  private readonly entries = new Map<string, Value>();
  /** A Map is slow to find its first entry after many deletions, so one iterator goes round. */
  private hand = this.entries.entries();

  constructor(
    private readonly max: number,
    private readonly weightOf: (value: Value) => number,
  ) {}

  get(key: string): Value | undefined {
    return this.entries.get(key);
  }

  set(key: string, value: Value): void {
    if (this.entries.size >= this.max && !this.entries.has(key)) this.dropLightest();
    this.entries.set(key, value);
  }

  /** The entry at `key`, which is made on first use. */
  entry(key: string, make: () => Value): Value {
    const known = this.entries.get(key);
    const value = known ?? make();
    if (known === undefined) this.set(key, value);
    return value;
  }

  deleteWhere(isOld: (value: Value) => boolean): void {
    for (const [key, value] of this.entries) if (isOld(value)) this.entries.delete(key);
    // An iterator that rests keeps every table that its Map has outgrown.
    this.hand = this.entries.entries();
  }

  heaviestFirst(): Value[] {
    return [...this.entries.values()].sort((a, b) => this.weightOf(b) - this.weightOf(a));
  }

  private dropLightest(): void {
    let lightest = '';
    let least = Infinity;
    for (let seen = 0; seen < CANDIDATES; seen++) {
      const entry = this.hand.next().value;
      if (!entry) this.hand = this.entries.entries();
      else if (this.weightOf(entry[1]) < least) {
        lightest = entry[0];
        least = this.weightOf(entry[1]);
      }
    }
    this.entries.delete(lightest);
    this.dropped++;
  }
}
